package run

import (
	"encoding/binary"

	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
)

// This file packs entries. A packed entry is
//
//	uvarint   twice the bytes that its key shares with the one before, plus 1 for a null
//	uvarint   the length of the rest of the key
//	uvarint   the length of the value
//	uvarint   its prefix xor the one before, unless the order is by key
//	          the rest of the key, and the value

// packingPays reports whether a sample of the records would lose enough bytes to be worth the
// time. Packing takes about as long as a fifth of the bytes do on their way through the page cache.
// Far less will do where bytes are dear, because they go through a codec or to a disk, and where
// records have one size, so that the processor foresees every branch.
func packingPays(s *record.Sorted, dear bool) bool {
	const samples, packedHeader = 32, 4
	size, saved, last, changes := 0, 0, 0, 0
	for n := range samples {
		i := n * len(s.Pairs) / samples
		r := s.At(i)
		size, saved = size+record.Header+r.Size(), saved+record.Header-packedHeader
		if r.Size() != last {
			last, changes = r.Size(), changes+1
		}
		if i > 0 && !s.Inline {
			saved += keys.Shared(s.At(i-1).Key, r.Key)
		}
	}
	return saved >= size/5 || (dear || changes < samples/4) && saved >= size/16
}

// pack appends the first of the records for as long as the segment stays within a size
// and a count. It returns how many it took, and their size.
func (p *segment) pack(s *record.Sorted, byKey bool, maxSize, maxCount int) (count, size int) {
	var previous []byte
	out, at, span := p.body, p.packed, prefetch.Span(s.Typical-1)
	room := maxSize - p.size - record.OffsetSize*p.count
	for most := min(len(s.Pairs), maxCount-p.count); count < most; count++ {
		if count+prefetch.Ahead < len(s.Pairs) {
			prefetch.Range(&record.Locate(s.Pages, s.Pairs[count+prefetch.Ahead].Pointer)[0], span)
		}
		e := record.Entry(record.Locate(s.Pages, s.Pairs[count].Pointer))
		n := e.Size()
		if room -= n + record.OffsetSize; room < 0 && (p.count+count > 0 || isWide(n)) {
			break
		}
		key := e.Key()
		shared := keys.Shared(previous, key)
		head := 2 * shared
		if e.Null() {
			head++
		}
		if suffix, value := len(key)-shared, n-record.Header-len(key); head|suffix|value < 0x80 {
			out[at+2], out[at+1], out[at] = byte(value), byte(suffix), byte(head)
			at += 3
		} else {
			at += binary.PutUvarint(out[at:], uint64(head))
			at += binary.PutUvarint(out[at:], uint64(suffix))
			at += binary.PutUvarint(out[at:], uint64(value))
		}
		if !byKey {
			at += binary.PutUvarint(out[at:], e.Prefix()^p.prefix)
			p.prefix = e.Prefix()
		}
		at += copy(out[at:], e[record.Header+shared:n])
		previous, size = key, size+n
	}
	p.packed, p.count, p.size = at, p.count+count, p.size+size
	return count, size
}

// unpack adds the entries of a packed segment to a block that has room for them, and reports
// whether they are well formed, and as the header says.
func unpack(block *record.Builder, src []byte, header frame, byKey bool) bool {
	dst, count := block.Room(header.count)[:header.size], header.count
	var previous []byte
	var prefix uint64
	for range count {
		var head, suffix, value uint64
		if len(src) >= 3 && src[0]|src[1]|src[2] < 0x80 {
			head, suffix, value, src = uint64(src[0]), uint64(src[1]), uint64(src[2]), src[3:]
		} else {
			head, suffix, value = uvarint(&src), uvarint(&src), uvarint(&src)
		}
		if !byKey {
			prefix ^= uvarint(&src)
		}
		shared, rest := head/2, suffix+value
		if src == nil || shared > uint64(len(previous)) || suffix|value > SegmentSize ||
			rest > uint64(len(src)) || record.Header+shared+rest > uint64(len(dst)) {
			return false
		}
		body := dst[record.Header:]
		copy(body, previous[:shared])
		copy(body[shared:], src[:rest])
		previous = body[:shared+suffix]
		null := head&1 != 0
		if byKey {
			if prefix = keys.Prefix(previous); null {
				prefix = 0
			}
		}
		record.PutHeader(dst, prefix, len(previous), int(value), null)
		dst, src = body[shared+rest:], src[rest:]
	}
	if len(dst) > 0 || len(src) > 0 {
		return false
	}
	block.Commit(header.size, count)
	return true
}

// uvarint takes a number from *src, and sets that to nil if it has none.
func uvarint(src *[]byte) uint64 {
	if b := *src; len(b) >= 2 && b[0]&b[1] < 0x80 {
		// Nearly all have one byte or two, and which is a coin toss.
		second := uint64(b[0] >> 7)
		*src = b[1+second:]
		return uint64(b[0]&0x7f) | uint64(b[1])<<7&-second
	}
	v, n := binary.Uvarint(*src)
	if n <= 0 {
		*src = nil
		return 0
	}
	*src = (*src)[n:]
	return v
}
