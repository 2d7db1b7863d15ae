package rows

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/tungsort/tungsort"
)

// Most of a sorter's work is for each record, whatever its size, and tables are often sorted
// by a key that repeats: a date, a category, a customer. So an encoder collects rows with equal
// keys, and adds them as one record, a bundle. In a layout with bundles a value is one of:
//
//	0 row
//	length row length row ...     with a byte for each length, which is never 0
//
// The sort stays stable because a key's rows enter its bundle in order, and its bundle is added
// before any later row of that key, and before the end of the call to Encode.

// bench/lineitem chose these.
const (
	// slotSize is the room for one bundle. It is an odd number of cache lines, so that the
	// starts of the slots spread over the cache.
	slotSize = 17 * 64
	// The slots of mostBundles are as much as the last cache holds for each core.
	leastBundles, mostBundles = 2 * blockRows, 3840
	// rowsAhead is how many rows before its copy to ask for a row's place in its slot.
	rowsAhead = 8
	// After some rows that are fewer than leastRepeats for each bundle, restFactor times as
	// many go unbundled.
	leastRepeats, restFactor = 3, 32
)

// A bundleKey is a short key, followed by zeros. No key is the start of another, so the
// zeros cannot make two equal.
type bundleKey [3]uint64

const maxBundleKey = 8 * len(bundleKey{})

// keyMasks has, for each length, ones in so many bytes.
var keyMasks = func() (masks [maxBundleKey + 1]bundleKey) {
	for length := range masks {
		for i := range length {
			masks[length][i/8] |= 0xff << (i % 8 * 8)
		}
	}
	return masks
}()

// A bundle describes a slot.
type bundle struct {
	key             bundleKey
	keyLength, size uint32
}

// A bundler is a hash table of the bundles that an encoder has not added yet.
type bundler struct {
	writer *tungsort.Writer
	suffix []byte // follows each key

	slots   []byte
	bundles []bundle // one for each slot in use
	table   []uint16 // one more than the number of a bundle, or 0
	key     [maxBundleKey + MaxSuffix]byte

	numbers [blockRows]int // of the bundles of a block's rows

	rows, records int // that have come in and gone out since the table was empty
	rest          int // rows to let pass before the next try
	resting       bool
	counts        *bundleCounts
}

// bundleCounts are the rows that have gone in and come out, beyond one for each record.
type bundleCounts struct{ in, out atomic.Int64 }

// Bundled returns the rows that a sorter's counts of records taken in and read leave out.
func (l *Layout) Bundled() (in, out int64) { return l.bundled.in.Load(), l.bundled.out.Load() }

// BundleMemory returns the bytes for an encoder's slots, and those that it then takes on the
// heap, given the most for both. They are 0 if it would make no bundles.
func (l *Layout) BundleMemory(most int) (slots, heap int) {
	const heapEach, heapFixed = 32 + 8*2, 2 << 10 // a bundle with its part of the table, and the bundler
	count := min((most-heapFixed)/(slotSize+heapEach), mostBundles)
	if l.lead == 0 || count < leastBundles {
		return 0, 0
	}
	return count * slotSize, count*heapEach + heapFixed
}

func newBundler(writer *tungsort.Writer, slots []byte, counts *bundleCounts) *bundler {
	count := len(slots) / slotSize
	return &bundler{
		writer: writer, slots: slots, counts: counts,
		bundles: make([]bundle, 0, count), table: make([]uint16, 1<<bits.Len(uint(4*count))),
	}
}

// begin starts a call to Encode. A rest ends only here: the last few rows of a call could not
// show that keys repeat.
func (b *bundler) begin(suffix []byte) { b.suffix, b.resting = suffix, b.rest > 0 }

// add takes the rows of a block. Row i has its key at buf[starts[i]:keyEnds[i]], and then a
// value that is one row, up to ends[i].
func (b *bundler) add(buf padded, starts, keyEnds, ends []int) error {
	if !b.resting && b.areShort(starts, keyEnds[:len(ends)]) {
		return b.collect(buf, starts, keyEnds, ends)
	}
	b.rest = max(b.rest-len(ends), 0)
	if err := b.flush(); err != nil {
		return err
	}
	return addEach(b.writer, buf, starts, keyEnds, ends)
}

// areShort reports whether all keys fit a bundleKey.
func (b *bundler) areShort(starts, keyEnds []int) bool {
	longest := 0
	for i, end := range keyEnds {
		longest = max(longest, end-starts[i])
	}
	return longest-len(b.suffix) <= maxBundleKey
}

// addEach is add with a record for each row.
func addEach(writer *tungsort.Writer, buf padded, starts, keyEnds, ends []int) error {
	for i, end := range ends {
		if err := writer.Add(buf[starts[i]:keyEnds[i]], buf[keyEnds[i]:end]); err != nil {
			return err
		}
	}
	return nil
}

// collect is add for keys that may repeat. It finds the bundles of all rows before it copies
// any, since a lookup between two copies would wait for their cache misses.
func (b *bundler) collect(buf padded, starts, keyEnds, ends []int) error {
	if len(b.bundles)+len(ends) > cap(b.bundles) {
		if err := b.flush(); err != nil {
			return err
		}
	}
	numbers := b.numbers[:len(ends)]
	b.find(numbers, buf, starts, keyEnds)
	b.rows += len(ends)
	for i, n := range numbers {
		if i+rowsAhead < len(numbers) {
			prefetch(b.room(numbers[i+rowsAhead]))
		}
		value := buf[keyEnds[i]:ends[i]]
		to, long := &b.bundles[n], len(value)-1 > math.MaxUint8
		if long || int(to.size)+len(value) > slotSize {
			if err := b.emit(n); err != nil {
				return err
			}
		}
		if long {
			b.records++
			if err := b.writer.Add(buf[starts[i]:keyEnds[i]], value); err != nil {
				return err
			}
			continue
		}
		value[0] = byte(len(value) - 1)
		to.size += uint32(copy(b.slots[n*slotSize+int(to.size):], value))
	}
	return nil
}

// find sets the number of each row's bundle, which it starts if there is none.
func (b *bundler) find(numbers []int, buf padded, starts, keyEnds []int) {
	table, bundles, suffix := b.table, b.bundles, len(b.suffix)
	for i := range numbers {
		length := keyEnds[i] - starts[i] - suffix
		words, mask := buf.short(starts[i]), &keyMasks[length]
		k0 := binary.LittleEndian.Uint64(words[0:]) & mask[0]
		k1 := binary.LittleEndian.Uint64(words[8:]) & mask[1]
		k2 := binary.LittleEndian.Uint64(words[16:]) & mask[2]
		at := int(mix(mix(mix(k0)^k1)^k2)) & (len(table) - 1)
		for ; table[at] != 0; at = (at + 1) & (len(table) - 1) {
			if key := &bundles[table[at]-1].key; (key[0]^k0)|(key[1]^k1)|(key[2]^k2) == 0 {
				break
			}
		}
		if table[at] == 0 {
			bundles = append(bundles, bundle{key: bundleKey{k0, k1, k2}, keyLength: uint32(length)})
			table[at] = uint16(len(bundles))
		}
		numbers[i] = int(table[at]) - 1
	}
	b.bundles = bundles
}

// mix spreads every bit of a word over all.
func mix(word uint64) uint64 {
	high, low := bits.Mul64(word, 0x9e3779b97f4a7c15)
	return high ^ low
}

// contents returns the rows of bundle n.
func (b *bundler) contents(n int) []byte { return b.slots[n*slotSize:][:b.bundles[n].size] }

// room returns about the part of its slot that the next row of bundle n will take.
func (b *bundler) room(n int) []byte {
	rest := b.slots[n*slotSize+int(b.bundles[n].size):]
	return rest[:min(len(rest), 3*64)]
}

// keyOf returns the key of bundle n, with the suffix.
func (b *bundler) keyOf(n int) []byte {
	for i, word := range b.bundles[n].key {
		binary.LittleEndian.PutUint64(b.key[8*i:], word)
	}
	return append(b.key[:b.bundles[n].keyLength], b.suffix...)
}

// emit adds bundle n to the sorter, and leaves it empty.
func (b *bundler) emit(n int) error {
	value := b.contents(n)
	if len(value) == 0 {
		return nil
	}
	b.bundles[n].size = 0
	b.records++
	return b.writer.Add(b.keyOf(n), value)
}

// emitEach adds each row of bundle n as a record.
func (b *bundler) emitEach(n int) error {
	key := b.keyOf(n)
	for rest := b.contents(n); len(rest) > 0; b.records++ {
		value := rest[:1+int(rest[0])]
		value[0], rest = 0, rest[len(value):]
		if err := b.writer.Add(key, value); err != nil {
			return err
		}
	}
	return nil
}

// flush adds all bundles to the sorter, and empties the table.
func (b *bundler) flush() error {
	if len(b.bundles) == 0 {
		return nil
	}
	emit := b.emit
	if b.rows < leastRepeats*(b.records+len(b.bundles)) {
		// The sorter is fastest with records of one size, which a few bundles would spoil.
		emit = b.emitEach
		b.resting, b.rest = true, max(b.rest, restFactor*b.rows)
	}
	for n := range b.bundles {
		if n+1 < len(b.bundles) {
			prefetch(b.contents(n + 1))
		}
		if err := emit(n); err != nil {
			return err
		}
	}
	b.counts.in.Add(int64(b.rows - b.records))
	b.bundles, b.rows, b.records = b.bundles[:0], 0, 0
	clear(b.table)
	return nil
}
