package partition

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
)

const (
	defaultSampleMemory = 2 << 20
	leastSampleMemory   = 64 << 10
	mostSampleMemory    = 1 << 30
	sampledSize         = 24  // bytes in a sampled
	leastSampled        = 256 // keys are cut short so that this many always fit
)

// SampleOptions configures a [Sample]. The zero value works.
type SampleOptions struct {
	// MemoryLimit is the heap that the sample holds from its creation on, from
	// 64 KiB to 1 GiB. 0 means 2 MiB. The sample keeps up to MemoryLimit/192
	// keys, fewer if they average over 72 bytes, and a hundred or more for each
	// partition give good bounds. Only the first 3/2048 of MemoryLimit bytes of
	// a key count, 3 KiB by default: keys that agree that far share a partition.
	MemoryLimit int64

	// Seed and Input decide which keys are kept. Give each sample that will be
	// merged an Input of its own, such as its map task's number.
	Seed  uint64
	Input int
}

// A Sample is a weighted reservoir of keys, from which [Sample.Bounds] chooses
// the bounds of a range partitioner. It copies the keys that it keeps, and is
// for one goroutine.
//
// The method is priority sampling. A key's priority is its weight divided by a
// random fraction, and the sample is the keys of the highest priorities, as
// many as fit. Each stands for its own weight or the highest priority left out,
// whichever is more. Priorities mean the same in every sample, so merging
// samples gives each input its due share, however their sizes differ.
type Sample struct {
	random    *rand.PCG
	entries   []sampled // the sample is the best half; the other half amortises trim
	keys      []byte    // likewise
	threshold float64   // the highest priority left out
}

type sampled struct {
	priority, weight float64
	start, end       uint32 // in Sample.keys
}

// NewSample returns an empty sample.
func NewSample(o SampleOptions) (*Sample, error) {
	limit := cmp.Or(o.MemoryLimit, defaultSampleMemory)
	if limit < leastSampleMemory || limit > mostSampleMemory {
		return nil, fmt.Errorf("partition: a sample's MemoryLimit is %d, but must be from %d to %d",
			limit, leastSampleMemory, mostSampleMemory)
	}
	return &Sample{
		random:  rand.NewPCG(o.Seed, uint64(o.Input)*goldenRatio),
		entries: make([]sampled, 0, limit/4/sampledSize),
		keys:    make([]byte, 0, limit/4*3),
	}, nil
}

// Add offers a key to the sample. Weight is what the bounds will balance: 1 to
// even out records, or the record's size to even out bytes. A key whose weight
// is not positive is ignored.
func (s *Sample) Add(key []byte, weight int) {
	fraction := float64(s.random.Uint64()>>11+1) / (1 << 53) // above 0, at most 1
	s.offer(key, float64(weight), float64(weight)/fraction)
}

// Merge makes s a sample of other's input as well as its own. Samples with one
// MemoryLimit give the same bounds in whatever order they are merged. Merging a
// sample into itself does nothing.
func (s *Sample) Merge(other *Sample) {
	if other == s {
		return
	}
	s.threshold = max(s.threshold, other.threshold)
	for _, e := range other.entries {
		s.offer(other.key(e), e.weight, e.priority)
	}
}

func (s *Sample) key(e sampled) []byte { return s.keys[e.start:e.end] }

func (s *Sample) offer(key []byte, weight, priority float64) {
	if priority <= s.threshold {
		return
	}
	key = key[:min(len(key), cap(s.keys)/2/leastSampled)]
	if len(s.entries) == cap(s.entries) || len(key) > cap(s.keys)-len(s.keys) {
		s.trim()
	}
	start := len(s.keys)
	s.keys = append(s.keys, key...)
	s.entries = append(s.entries, sampled{priority, weight, uint32(start), uint32(len(s.keys))})
}

// trim raises the threshold until what is above it fills at most half of the
// room, and drops the rest.
func (s *Sample) trim() {
	slices.SortFunc(s.entries, func(a, b sampled) int { return cmp.Compare(b.priority, a.priority) })
	size := 0
	for i, e := range s.entries {
		if size += len(s.key(e)); i == cap(s.entries)/2 || size > cap(s.keys)/2 {
			s.threshold = max(s.threshold, e.priority)
			break
		}
	}
	s.entries = slices.DeleteFunc(s.entries, func(e sampled) bool { return e.priority <= s.threshold })

	// Taken in the order they lie in, keys only ever move down.
	slices.SortFunc(s.entries, func(a, b sampled) int { return cmp.Compare(a.start, b.start) })
	end := uint32(0)
	for i := range s.entries {
		e := &s.entries[i]
		size := uint32(copy(s.keys[end:], s.key(*e)))
		e.start, e.end = end, end+size
		end += size
	}
	s.keys = s.keys[:end]
}
