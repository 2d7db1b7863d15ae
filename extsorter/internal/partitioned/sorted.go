package partitioned

import (
	"encoding/binary"

	"github.com/tungsort/tungsort/extsorter/internal/batch"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
)

const (
	// lengthSize is that of the length before a record in a sorted batch.
	lengthSize  = 2
	pointerSize = 8
	// The batch has one page, so the page and offset of a packed pointer serve as one offset.
	offsetBits = 40
	offsetMask = 1<<offsetBits - 1
)

// sorted keeps records in order of arrival, and sorts packed pointers to them.
type sorted struct {
	page     *memory.Page
	data     []byte // the records so far; its capacity is the page's
	pointers *insorter.ShuffleInMemorySorter
}

// newSorted returns a batch that has room for the next record beside some old ones.
func newSorted(o *Options, spec *batch.Spec, count, bytes int) (_ grouping, ok bool, err error) {
	b := &sorted{pointers: insorter.NewShuffleInMemorySorter(o.Mem)}
	typical := max(spec.Typical-record.Header, 0) + lengthSize
	arraySize, pageSize := batch.Divide(spec, 2, pointerSize, typical, count+1, bytes+count*lengthSize+spec.Next)
	if b.page, err = o.Mem.TryAllocatePage(pageSize); b.page == nil {
		return b, false, err
	}
	b.data = b.page.Bytes()[:0]
	ok, err = b.pointers.Grow(arraySize / pointerSize)
	return b, ok, err
}

func (b *sorted) held() int64 { return int64(cap(b.data) + 2*pointerSize*b.pointers.Cap()) }

func (b *sorted) add(entries []byte, most int) (count, size int) {
	most = min(most, b.pointers.Cap()-b.pointers.Len())
	all, at := b.data[:cap(b.data)], len(b.data)
	for ; count < most; count++ {
		e := record.Entry(entries[size:])
		value := e[record.Header:e.Size()]
		if at+lengthSize+len(value) > len(all) {
			break
		}
		binary.LittleEndian.PutUint16(all[at:], uint16(len(value)))
		b.pointers.Insert(pointer.Packed(e.Prefix()<<offsetBits | uint64(at)))
		at += lengthSize + copy(all[at+lengthSize:], value)
		size += record.Header + len(value)
	}
	b.data = all[:at]
	return count, size
}

func (b *sorted) addValue(partition int, value []byte) bool {
	if b.pointers.Len() == b.pointers.Cap() || lengthSize+len(value) > cap(b.data)-len(b.data) {
		return false
	}
	b.pointers.Insert(pointer.Packed(partition<<offsetBits | len(b.data)))
	b.data = append(binary.LittleEndian.AppendUint16(b.data, uint16(len(value))), value...)
	return true
}

func (b *sorted) at(word uint64) (partition int, value []byte) {
	stored := b.data[word&offsetMask:]
	return int(word >> offsetBits), stored[lengthSize:][:binary.LittleEndian.Uint16(stored)]
}

func (b *sorted) each(show func(partition int, bytes []byte) bool) {
	for _, word := range b.pointers.Sort() {
		if !show(b.at(word)) {
			return
		}
	}
}

func (b *sorted) writeTo(pieces *pieceWriter) {
	words := b.pointers.Sort()
	span := prefetch.Span(len(b.data)/len(words) - 1)
	for i, word := range words {
		if ahead := i + prefetch.Ahead; ahead < len(words) {
			prefetch.Range(&b.data[words[ahead]&offsetMask], span)
		}
		partition, value := b.at(word)
		piece := pieces.piece
		if pieces.encoder == nil && partition == pieces.partition && len(value) <= cap(piece)-len(piece) {
			pieces.piece = piece[:len(piece)+len(value)]
			copy(piece[len(piece):cap(piece)], value)
		} else if !pieces.add(partition, value) {
			return
		}
	}
}

func (b *sorted) free() {
	b.page.Free()
	b.pointers.Free()
}
