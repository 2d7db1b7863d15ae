package pairsort

import (
	"encoding/binary"

	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/radix"
)

// A Loader makes the pairs for records that lie in blocks.
type Loader struct {
	// As, if it is fixed, is a layout that every record can have. An entry's pair then points
	// past its header, where its key and value lie just as that layout has them.
	As record.Layout
	// Inline puts the records themselves in the pairs. As must fit a pair.
	Inline bool
	// OnlyAddresses says that nobody will look at the prefixes, which may then be left 0.
	OnlyAddresses bool
	// Depth is the Sorter's.
	Depth int
	// FlagNulls gives nulls the NullFlag, and counts them in Nulls.
	FlagNulls bool
	Nulls     int
}

// Load fills pairs with as many records of a block that can be searched, from number from on.
// The block's data lie at the given address.
func (l *Loader) Load(pairs []radix.Pair, b *record.Block, from int, address uint64) {
	switch start := from * b.Size; {
	case l.OnlyAddresses && b.Offsets != nil && b.Layout == l.As && !l.Inline:
		loadAddresses(pairs, b, from, address)
	case b.Offsets == nil && l.Inline:
		b.LoadInline(pairs, b.Data[start:])
	case b.Offsets == nil:
		b.LoadFixed(pairs, b.Data[start:], address+uint64(start), l.Depth)
	case b.Fixed():
		l.loadFixed(pairs, b, from, address, b.Layout, 0)
	case l.As.Fixed():
		l.loadFixed(pairs, b, from, address, l.As, record.Header)
	case !b.Scattered && !l.FlagNulls && l.Depth == 0:
		loadPrefixes(pairs, b, from, address)
	default:
		l.loadEntries(pairs, b, from, address)
	}
}

// loadFixed is for records of a fixed layout that are found through their offsets, after a header.
func (l *Loader) loadFixed(pairs []radix.Pair, b *record.Block, from int, address uint64, layout record.Layout, header int) {
	for i := range pairs {
		if b.Scattered && i+ahead < len(pairs) {
			prefetch.Range(&b.Data[b.Offset(from+i+ahead)], header+l.Depth)
		}
		at := b.Offset(from+i) + header
		p := radix.Pair{Prefix: keys.PrefixOf(b.Data[at+l.Depth:], layout.KeyLen-l.Depth), Pointer: address + uint64(at)}
		if l.Inline {
			var value [8]byte
			copy(value[:], b.Data[at+layout.KeyLen:at+layout.Size])
			p.Pointer = binary.LittleEndian.Uint64(value[:])
		}
		pairs[i] = p
	}
}

func loadAddresses(pairs []radix.Pair, b *record.Block, from int, address uint64) {
	offsets := b.OffsetsOf(from, len(pairs))
	for i := len(pairs) - 1; i >= 0 && len(offsets) >= record.OffsetSize; i, offsets = i-1, offsets[record.OffsetSize:] {
		pairs[i] = radix.Pair{Pointer: address + uint64(binary.LittleEndian.Uint32(offsets))}
	}
}

// loadPrefixes is loadEntries in the usual case. Its loop is short, so many cache misses overlap.
func loadPrefixes(pairs []radix.Pair, b *record.Block, from int, address uint64) {
	data, offsets := b.Data, b.OffsetsOf(from, len(pairs))
	for i := range pairs {
		at := uint64(binary.LittleEndian.Uint32(offsets[len(offsets)-record.OffsetSize*(i+1):]))
		pairs[i] = radix.Pair{Prefix: record.Entry(data[at : at+record.Header : at+record.Header]).Prefix(), Pointer: address + at}
	}
}

func (l *Loader) loadEntries(pairs []radix.Pair, b *record.Block, from int, address uint64) {
	depth := l.Depth
	for i := range pairs {
		if b.Scattered && i+ahead < len(pairs) {
			prefetch.Range(&b.Data[b.Offset(from+i+ahead)], record.Header+depth)
		}
		at := b.Offset(from + i)
		e := record.Entry(b.Data[at:])
		p := radix.Pair{Prefix: e.Prefix(), Pointer: address + uint64(at)}
		if depth > 0 {
			p.Prefix = keys.PrefixOf(e[record.Header+depth:], e.KeyLen()-depth)
		} else if l.FlagNulls && e.Null() {
			p.Pointer |= NullFlag
			l.Nulls++
		}
		pairs[i] = p
	}
}
