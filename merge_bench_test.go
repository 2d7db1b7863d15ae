package tungsort_test

import (
	"bytes"
	"container/heap"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/extsorter"
)

// packedKeys is an input whose keys lie one after another, as in a block of a table.
type packedKeys struct {
	text []byte
	ends []int32
	next int
	key  []byte
}

func (p *packedKeys) Next() bool {
	if p.next+1 == len(p.ends) {
		return false
	}
	p.key = p.text[p.ends[p.next]:p.ends[p.next+1]]
	p.next++
	return true
}

func (p *packedKeys) Key() []byte   { return p.key }
func (p *packedKeys) Value() []byte { return nil }
func (p *packedKeys) Err() error    { return nil }

// A heapMerge is the usual merge on container/heap, at its best: it caches each input's key,
// and fixes the root in place of a pop and a push.
type heapMerge struct {
	heads   []*heapHead
	started bool
}

type heapHead struct {
	key   []byte
	index int
	in    tungsort.Records
}

func (h *heapMerge) Len() int      { return len(h.heads) }
func (h *heapMerge) Swap(i, j int) { h.heads[i], h.heads[j] = h.heads[j], h.heads[i] }
func (h *heapMerge) Push(any)      { panic("nothing is pushed") }

func (h *heapMerge) Pop() any {
	h.heads = h.heads[:len(h.heads)-1]
	return nil
}

func (h *heapMerge) Less(i, j int) bool {
	a, b := h.heads[i], h.heads[j]
	c := bytes.Compare(a.key, b.key)
	return c < 0 || c == 0 && a.index < b.index
}

func newHeapMerge(inputs []tungsort.Records) *heapMerge {
	h := new(heapMerge)
	for i, in := range inputs {
		if in.Next() {
			h.heads = append(h.heads, &heapHead{in.Key(), i, in})
		}
	}
	heap.Init(h)
	return h
}

func (h *heapMerge) Next() bool {
	if !h.started {
		h.started = true
	} else if top := h.heads[0]; top.in.Next() {
		top.key = top.in.Key()
		heap.Fix(h, 0)
	} else {
		heap.Pop(h)
	}
	return len(h.heads) > 0
}

func (h *heapMerge) Key() []byte   { return h.heads[0].key }
func (h *heapMerge) Value() []byte { return h.heads[0].in.Value() }

// BenchmarkMerge merges inputs among which the keys are dealt at random. It reports nanoseconds a
// record, and how many times faster tungsort.Merge is than the heap.
func BenchmarkMerge(b *testing.B) {
	const records = 200_000
	random := rand.New(rand.NewPCG(24, 0))
	for _, shape := range []struct {
		name string
		key  func() string
	}{
		{"random", func() string { return fmt.Sprintf("%016x", random.Uint64()) }},
		{"table", func() string {
			return fmt.Sprintf("tenant-0042/table-orders/index-primary/%012d", random.IntN(1e9))
		}},
		{"urls", func() string {
			return fmt.Sprintf("https://www.example.com/catalogue/department-%d/shelf-%03d/item?id=%d", random.IntN(5), random.IntN(100), random.IntN(1e6))
		}},
		{"shared200", func() string { return fmt.Sprintf("%s%016x", strings.Repeat("x", 200), random.Uint64()) }},
	} {
		keys, total := make([]string, records), 0
		for i := range keys {
			keys[i] = shape.key()
			total += len(keys[i])
		}
		slices.Sort(keys)
		for _, count := range []int{8, 64} {
			packed := make([]packedKeys, count)
			for i := range packed {
				packed[i].ends = []int32{0}
			}
			for _, key := range keys {
				p := &packed[random.IntN(count)]
				p.text = append(p.text, key...)
				p.ends = append(p.ends, int32(len(p.text)))
			}
			b.Run(fmt.Sprintf("%s/%d", shape.name, count), func(b *testing.B) { compareMerges(b, packed, records, total) })
		}
	}
}

// merges are each read through their own type, as their callers would. They return the bytes of
// the keys and values.
var merges = []struct {
	name string
	read func(b *testing.B, inputs []tungsort.Records) int
}{
	{"heap", func(_ *testing.B, inputs []tungsort.Records) (read int) {
		for h := newHeapMerge(inputs); h.Next(); {
			read += len(h.Key()) + len(h.Value())
		}
		return read
	}},
	{"tungsort", func(b *testing.B, inputs []tungsort.Records) (read int) {
		it, err := tungsort.Merge(b.Context(), tungsort.Options{}, inputs...)
		require.NoError(b, err)
		for it.Next() {
			read += len(it.Key()) + len(it.Value())
		}
		return read
	}},
	{"extsorter", func(_ *testing.B, inputs []tungsort.Records) (read int) {
		for merged := extsorter.Merge(nil, inputs...); merged.Next(); {
			read += len(merged.Key()) + len(merged.Value())
		}
		return read
	}},
}

// compareMerges runs the merges in turn, so that a busy machine slows all alike.
func compareMerges(b *testing.B, packed []packedKeys, records, total int) {
	took := make([]time.Duration, len(merges))
	for b.Loop() {
		for i, merge := range merges {
			var inputs []tungsort.Records
			for _, p := range packed {
				inputs = append(inputs, &p)
			}
			start := time.Now()
			read := merge.read(b, inputs)
			took[i] += time.Since(start)
			require.Equal(b, total, read)
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, merge := range merges {
		b.ReportMetric(float64(took[i])/float64(b.N*records), "ns/"+merge.name)
	}
	b.ReportMetric(float64(took[0])/float64(took[1]), "speed-up")
}
