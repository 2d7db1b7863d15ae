package derive

import "encoding/binary"

// A decoder reads one record's value.
type decoder struct {
	data  []byte
	pos   int
	spare int // the bytes of data that no element has claimed
	depth int
	zones *zoneCache

	window []byte // what strings are cut from: see own
	filled int    // how much of the window they have taken
}

// take returns the next n bytes, if there are so many.
func (d *decoder) take(n int) ([]byte, bool) {
	if n > len(d.data)-d.pos {
		return nil, false
	}
	d.pos += n
	return d.data[d.pos-n : d.pos], true
}

// length reads a uvarint that counts bytes or elements, perhaps with 1 added. One that
// exceeds the whole value's size is refused, so sums of lengths cannot overflow.
func (d *decoder) length() (int, bool) {
	n, size := binary.Uvarint(d.data[d.pos:])
	if size <= 0 || n > uint64(len(d.data)) {
		return 0, false
	}
	d.pos += size
	return int(n), true
}

// bytes reads a length, and returns that many bytes.
func (d *decoder) bytes() ([]byte, bool) {
	n, ok := d.length()
	if !ok {
		return nil, false
	}
	return d.take(n)
}

// windowSize bounds what a short string keeps from being collected. It is
// enough for the values of "invoice" and "sample" in BenchmarkEncodingOf.
const windowSize = 128

// own returns a copy that is the caller's. Allocating is most of the cost of decoding, so short
// strings share one allocation. More is the most text that can follow in the record.
func (d *decoder) own(text []byte, more int) []byte {
	n := len(text)
	if n == 0 {
		return []byte{}
	}
	if n > len(d.window)-d.filled {
		d.window, d.filled = make([]byte, max(n, min(n+more, windowSize))), 0
	}
	owned := d.window[d.filled:][:n:n]
	d.filled += n
	copy(owned, text)
	return owned
}

// ownBytes is bytes, but returns a copy. Of the bytes after them, notText are known not to be text.
func (d *decoder) ownBytes(notText int) ([]byte, bool) {
	rest := d.data[d.pos:]
	if len(rest) > 0 && int(rest[0]) < min(len(rest), 0x80) { // a length of one byte
		end := 1 + int(rest[0])
		d.pos += end
		return d.own(rest[1:end], len(rest)-end-notText), true
	}
	text, ok := d.bytes()
	return d.own(text, len(d.data)-d.pos-notText), ok
}

// flag reads a byte that is 0 or 1.
func (d *decoder) flag() (bool, error) {
	if d.pos == len(d.data) {
		return false, errCutShort
	}
	b := d.data[d.pos]
	d.pos++
	if b > 1 {
		return false, errBadMark
	}
	return b == 1, nil
}

// skipZero moves past the next byte if that is 0, which is the usual mark of a zone or a float.
func (d *decoder) skipZero() bool {
	if d.pos < len(d.data) && d.data[d.pos] == 0 {
		d.pos++
		return true
	}
	return false
}

// claim must succeed before n elements are allocated, each of which takes at least
// least bytes. No byte is claimed twice, so what a record makes the decoder allocate is in
// proportion to its real size. Comparing n with the bytes that are left would not do: each
// of a thousand nested slices could then claim them all.
func (d *decoder) claim(n, least int) error {
	if n > d.spare || n*least > d.spare {
		return errCutShort
	}
	if d.depth == maxDepth {
		return corrupt(errTooDeep.Error())
	}
	d.spare -= n * least
	return nil
}

// count reads the length of a slice or map, and claims room for its elements. It
// returns -1 for nil, and with an error.
func (d *decoder) count(least int) (int, error) {
	n, ok := d.length()
	if !ok {
		return -1, errCutShort
	}
	if n == 0 {
		return -1, nil
	}
	if err := d.claim(n-1, least); err != nil {
		return -1, err
	}
	return n - 1, nil
}
