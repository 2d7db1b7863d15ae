package record

import (
	"encoding/binary"

	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// Sorted is records in order, by way of an array of pairs: what a batch is once it is
// sorted, and what a merge makes of one range of keys.
type Sorted struct {
	Layout
	// Pairs hold addresses in Pages. If Inline, they hold the records themselves.
	Pairs  []radix.Pair
	Pages  [][]byte
	Inline bool
	// Layouts, if the pages do not share one layout, has that of each. Layout is then the
	// zero value, and the records are handed out as entries.
	Layouts []Layout
	// Flat, if set, ends with the records, which have a fixed layout and lie in order side by side.
	// Pairs then only count them.
	Flat []byte
	// Typical is about the size of a record, for prefetching.
	Typical int

	unpacked [16]byte // the last inline record that was asked for
}

// Locate returns the bytes from an address to the end of its page.
func Locate(pages [][]byte, address uint64) []byte {
	a := pointer.Address(address)
	return pages[a.Page()][a.Offset():]
}

// Bytes returns the bytes that record i starts. An inline record's last until the next call.
func (s *Sorted) Bytes(i int) []byte {
	p := s.Pairs[i]
	if s.Flat != nil {
		return s.Flat[len(s.Flat)-(len(s.Pairs)-i)*s.Size:]
	}
	if !s.Inline {
		return Locate(s.Pages, p.Pointer)
	}
	binary.BigEndian.PutUint64(s.unpacked[:], p.Prefix)
	binary.LittleEndian.PutUint64(s.unpacked[s.KeyLen:], p.Pointer)
	return s.unpacked[:]
}

// At returns record i, which lasts as its Bytes do.
func (s *Sorted) At(i int) Record {
	if s.Layouts != nil {
		return s.Layouts[pointer.Address(s.Pairs[i].Pointer).Page()].Record(s.Bytes(i))
	}
	return s.Record(s.Bytes(i))
}

// KeyValue returns the key and the value of record i, which last as its Bytes do.
func (s *Sorted) KeyValue(i int) (key, value []byte) {
	layout, b := s.Layout, s.Bytes(i)
	if s.Layouts != nil {
		layout = s.Layouts[pointer.Address(s.Pairs[i].Pointer).Page()]
	}
	return layout.Key(b), layout.Value(b)
}

// HasEntries reports whether every pair points to an entry.
func (s *Sorted) HasEntries() bool { return !s.Fixed() && s.Layouts == nil }

// Prefetch asks for the record some way after record i. Call it once for each record.
func (s *Sorted) Prefetch(i int) {
	if i += prefetch.Ahead; i < len(s.Pairs) && !s.Inline && s.Flat == nil {
		prefetch.Range(&Locate(s.Pages, s.Pairs[i].Pointer)[0], prefetch.Span(s.Typical-1))
	}
}

// InPages reports whether every pair points to a record of the one Layout.
func (s *Sorted) InPages() bool { return !s.Inline && s.Flat == nil && s.Layouts == nil }

// SameKey reports whether records i-1 and i are equal in the order.
func (s *Sorted) SameKey(o *Order, i int) bool {
	if s.Pairs[i-1].Prefix != s.Pairs[i].Prefix {
		return false
	}
	if s.Inline {
		return true
	}
	a, b := s.At(i-1), s.At(i)
	return o.CompareRecords(&a, &b) == 0
}

// Skip drops the first n records.
func (s *Sorted) Skip(n int) { s.Pairs = s.Pairs[n:] }

// maxGather bounds the work of one call, which the runtime cannot preempt.
const maxGather = 64 << 10

// GatherEntries is Gather that makes entries, whatever the layout.
func (s *Sorted) GatherEntries(dst []byte, most int) Block {
	if s.HasEntries() {
		return s.Gather(dst, most)
	}
	size, count := 0, 0
	for ; count < min(most, len(s.Pairs)); count++ {
		s.Prefetch(count)
		r := s.At(count)
		if size+Header+r.Size() > len(dst) {
			break
		}
		size += r.Put(dst[size:])
	}
	return Block{Data: dst[:size], Count: count}
}

// Gather copies some of the first records, at most most of them, side by side into dst.
// The block is empty only if the first does not fit.
func (s *Sorted) Gather(dst []byte, most int) Block {
	if s.Layouts != nil {
		return s.GatherEntries(dst, most)
	}
	most = min(most, len(s.Pairs))
	var size int
	if len(dst) > maxGather && most > 0 {
		if first := s.Bytes(0); s.SizeOf(first) > maxGather && s.SizeOf(first) <= len(dst) {
			return Block{Data: dst[:copy(dst, first[:s.SizeOf(first)])], Count: 1}
		}
		dst = dst[:maxGather]
	}
	if s.Fixed() {
		most = min(most, len(dst)/s.Size)
	}
	switch {
	case s.Flat != nil:
		size = copy(dst[:most*s.Size], s.Flat[len(s.Flat)-len(s.Pairs)*s.Size:])
	case s.Inline:
		size = s.gatherInline(dst, most)
	case s.Fixed() && s.Size < minGather:
		for i := range most {
			size += copy(dst[size:], s.Bytes(i)[:s.Size])
		}
	default:
		size, most = gather(dst, s.Pairs, most, s.Pages, s.Size, prefetch.Span(s.Typical-1))
	}
	return Block{Layout: s.Layout, Data: dst[:size], Count: most}
}

func (s *Sorted) gatherInline(dst []byte, count int) int {
	keyLen, size := min(uint(s.KeyLen), 8), s.Size
	// Whole words are stored, and the next record overwrites what is too much.
	whole := s.Pairs[:min(count, max(len(dst)-16+size, 0)/size)]
	at := 0
	if size == int(keyLen) {
		for _, p := range whole {
			binary.BigEndian.PutUint64(dst[at:at+8:at+8], p.Prefix)
			at += size
		}
	} else {
		for _, p := range whole {
			out := dst[at : at+16 : at+16]
			binary.BigEndian.PutUint64(out, p.Prefix)
			binary.LittleEndian.PutUint64(out[keyLen:], p.Pointer)
			at += size
		}
	}
	for i := len(whole); i < count; i++ {
		at += copy(dst[at:], s.Bytes(i)[:size])
	}
	return at
}

// LoadInline fills pairs with as many records from data, whose layout fits a pair.
func (l Layout) LoadInline(pairs []radix.Pair, data []byte) {
	keyLen, size := min(uint(l.KeyLen), 8), l.Size
	mask := ^(^uint64(0) >> (8 * keyLen))
	// Whole words are loaded. What follows a value is never looked at again.
	whole := pairs[:min(len(pairs), max(len(data)-16+size, 0)/size)]
	at := 0
	if size == int(keyLen) {
		for i := range whole {
			whole[i] = radix.Pair{Prefix: binary.BigEndian.Uint64(data[at:at+8:at+8]) & mask}
			at += size
		}
	} else {
		for i := range whole {
			in := data[at : at+16 : at+16]
			whole[i] = radix.Pair{Prefix: binary.BigEndian.Uint64(in) & mask, Pointer: binary.LittleEndian.Uint64(in[keyLen:])}
			at += size
		}
	}
	for i := len(whole); i < len(pairs); i++ {
		var value [8]byte
		copy(value[:], data[at+l.KeyLen:at+size])
		pairs[i] = radix.Pair{Prefix: keys.Prefix(data[at : at+l.KeyLen]), Pointer: binary.LittleEndian.Uint64(value[:])}
		at += size
	}
}

// LoadFixed fills pairs with the addresses of as many records from data, which lies at
// the given address. Each prefix is 8 bytes of the key, from depth on.
func (l Layout) LoadFixed(pairs []radix.Pair, data []byte, address uint64, depth int) {
	size, length := l.Size, min(l.KeyLen-depth, 8)
	mask := ^(^uint64(0) >> (8 * length))
	whole := pairs[:min(len(pairs), max(len(data)-depth-8+size, 0)/size)]
	at := 0
	for i := range whole {
		whole[i] = radix.Pair{Prefix: binary.BigEndian.Uint64(data[at+depth:at+depth+8:at+depth+8]) & mask, Pointer: address + uint64(at)}
		at += size
	}
	for i := len(whole); i < len(pairs); i++ {
		pairs[i] = radix.Pair{Prefix: keys.Prefix(data[at+depth:][:length]), Pointer: address + uint64(at)}
		at += size
	}
}

// A View shows the records of a block as a Sorted, a few at a time.
type View struct {
	sorted Sorted
	pages  [1][]byte
	pairs  [128]radix.Pair
}

// Each calls use with the block's records from number from on, in order, until it fails.
func (v *View) Each(block *Block, from int, use func(*Sorted) error) error {
	v.pages[0] = block.Data
	s, at := &v.sorted, 0
	for from < block.Count {
		pairs := v.pairs[:min(len(v.pairs), block.Count-from)]
		*s = Sorted{Layout: block.Layout, Pairs: pairs, Pages: v.pages[:], Typical: len(block.Data) / block.Count}
		for i := range pairs {
			if block.Offsets != nil || block.Fixed() {
				at = block.Offset(from + i)
			}
			pairs[i].Pointer = uint64(at)
			if block.Offsets == nil {
				at += block.SizeOf(block.Data[at:])
			}
		}
		from += len(pairs)
		if err := use(s); err != nil {
			return err
		}
	}
	return nil
}
