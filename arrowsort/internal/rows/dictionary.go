package rows

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// dictionaryCodec writes the values of dictionary arrays, by the numbers that
// [dictionaries] gives them where they have one.
//
// Each value starts with a varint, its tag: 0 for a null, twice its number plus 2, or
// twice the length of the encoded value plus 1, which then follows.
type dictionaryCodec struct {
	dictionaries
	indexWidth int
}

const nullTag = 0

func newDictionaryCodec(column string, t *arrow.DictionaryType, value *field, memory Memory) *dictionaryCodec {
	width, maxIndex := widthOf(t.IndexType), math.MaxInt32
	if width < 4 {
		maxIndex = 1<<(8*width) - 1
		if arrow.IsSignedInteger(t.IndexType.ID()) {
			maxIndex /= 2
		}
	}
	return &dictionaryCodec{dictionaries{column: column, value: value, ordered: t.Ordered, maxIndex: maxIndex, memory: memory}, width}
}

// index returns the index in a slot that is not null.
func (c *dictionaryCodec) index(s *source, slot int) int {
	i := intAt(s.values, c.indexWidth, slot)
	if s.translation == nil || uint(i) >= uint(s.children[0].data.Len()) {
		panic("an index is beyond its dictionary")
	}
	return i
}

// entrySize returns what the value at an index adds to a batch that has a dictionary of
// its own. It is held both there and in the set of distinct values.
func (c *dictionaryCodec) entrySize(s *source, index int) int {
	return setEntryMemory + 2*c.value.size(&s.children[0], index, index+1)
}

// measureEntries adds the size of each row's entry, for the rows from from on.
func (c *dictionaryCodec) measureEntries(s *source, from int, sizes []int) {
	for i := range sizes {
		if slot := s.slotOf(from + i); slot != nullSlot {
			sizes[i] += c.entrySize(s, c.index(s, slot))
		}
	}
}

// size allows for the worst case, in which each value is a new entry.
func (c *dictionaryCodec) size(s *source, from, to int) int {
	size := (to - from) * lengthSize
	for slot := from; slot < to; slot++ {
		if !s.isNull(slot) {
			size += c.entrySize(s, c.index(s, slot))
		}
	}
	return size
}

func (c *dictionaryCodec) encode(dst []byte, s *source, from, to int) []byte {
	for slot := from; slot < to; slot++ {
		if s.isNull(slot) {
			dst = append(dst, nullTag)
			continue
		}
		i := c.index(s, slot)
		if number, ok := s.translation.number(i); ok {
			dst = appendLength(dst, 2*number+2)
			continue
		}
		start := len(dst)
		dst = c.value.encode(dst, &s.children[0], i, i+1)
		var tag [binary.MaxVarintLen64]byte
		dst = slices.Insert(dst, start, appendLength(tag[:0], 2*(len(dst)-start)+1)...)
	}
	return dst
}

func (c *dictionaryCodec) decode(b *builder, src []byte, n int) []byte {
	for range n {
		var index int
		index, src = c.readIndex(b, src)
		putUint(b.values.extend(c.indexWidth), c.indexWidth, uint64(index))
	}
	return src
}

// readIndex returns the index in b's dictionary of the value that src starts with.
func (c *dictionaryCodec) readIndex(b *builder, src []byte) (index int, rest []byte) {
	tag, rest := readLength(src)
	switch number := tag/2 - 1; {
	case tag == nullTag:
		return 0, rest
	case c.indexes != nil:
		return int(c.indexes[number]), rest
	case c.output != nil:
		return number, rest
	case tag%2 == 1:
		return c.intern(b, rest[:tag/2]), rest[tag/2:]
	case number >= c.firstLen:
		return c.intern(b, c.union.values.at(number-c.firstLen)), rest
	default:
		room := b.distinct.room(c.value.size(&c.first, number, number+1))
		return c.intern(b, c.value.encode(room, &c.first, number, number+1)), rest
	}
}

// intern returns the index of an encoded value in a batch's own dictionary, and adds it
// if it is new.
func (c *dictionaryCodec) intern(b *builder, value []byte) int {
	if index, ok := b.distinct.find(value); ok {
		return index
	}
	c.value.decode(&b.children[0], value, 1)
	b.children[0].forgetRuns() // They may point into b.distinct, which moves as it grows.
	index := b.distinct.add(value)
	*b.overflow = *b.overflow || index > c.maxIndex
	return index
}

// finish returns the dictionary of b's array, for the caller to release.
func (c *dictionaryCodec) finish(b *builder) arrow.ArrayData {
	switch {
	case c.output == nil:
		return c.value.finish(&b.children[0])
	case c.output.NullN() == 0 && len(c.output.Children()) == 0:
		c.output.Retain() // Arrow's IPC writer need not compare it with the last batch's.
		return c.output
	}
	// Arrow notes the number of nulls in a Data as it is used, so batches on different
	// goroutines each need their own.
	return array.NewSliceData(c.output, 0, int64(c.output.Len()))
}

// dictionaryColumn stores a column that is itself a dictionary array. Unlike one inside
// another type, it keeps the size of the entries apart from that of the row: they cost
// nothing if the output shares a dictionary, which is known only when the input ends.
type dictionaryColumn struct{ codec *dictionaryCodec }

func (c dictionaryColumn) widths() (encoded, decoded int) { return lengthSize, c.codec.indexWidth + 1 }

// measure counts the values that travel in their rows.
func (c dictionaryColumn) measure(s *source, from int, sizes []int) {
	if s.translation == nil || s.translation.isFirst {
		return
	}
	for i := range sizes {
		if slot := s.slotOf(from + i); slot != nullSlot {
			index := c.codec.index(s, slot)
			if _, ok := s.translation.number(index); !ok {
				sizes[i] += c.codec.value.size(&s.children[0], index, index+1)
			}
		}
	}
}

func (c dictionaryColumn) encode(s *source, from int, buf padded, pos []int) {
	for i, p := range pos {
		slot := s.offset + from + i
		pos[i] = len(c.codec.encode(buf[:p], s, slot, slot+1))
	}
}

func (c dictionaryColumn) decode(b *builder, buf padded, pos []int) {
	width := c.codec.indexWidth
	indexes := b.values.extend(len(pos) * width)
	for i, p := range pos {
		if buf[p] == nullTag {
			b.setNull(b.length + i)
		}
		index, rest := c.codec.readIndex(b, buf[p:])
		putUint(indexes[i*width:], width, uint64(index))
		pos[i] = len(buf) - len(rest)
	}
}
