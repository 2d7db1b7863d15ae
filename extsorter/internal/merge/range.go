package merge

import (
	"math/bits"
	"slices"
	"time"

	"github.com/tungsort/tungsort/extsorter/internal/workers"
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/pairsort"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// A slice is some records of a block.
type slice struct {
	input    int
	block    *block
	from, to int
}

// A keyRange is a part of the output: slices of the inputs, and the job that sorts them.
type keyRange struct {
	slices         []slice // in order of input
	pairs, scratch []radix.Pair
	layouts        []record.Layout
	count          int

	job    workers.Job
	ready  bool // the reader has it
	sorted record.Sorted

	page           *memory.Page // for the formatted records
	formatted      []byte
	formattedCount int
}

func newRange(m *Merge, pairs, scratch []radix.Pair) *keyRange {
	r := &keyRange{pairs: pairs, scratch: scratch}
	if m.size.Ranges > 1 {
		r.job.Do = m.asJob(func() error { return r.work(m) })
	}
	return r
}

// maxFormatted bounds the page for a range's formatted records.
const maxFormatted = 8 << 20

// start has a worker sort the range, if there are any.
func (r *keyRange) start(m *Merge, count int) {
	r.count = count
	if m.config.Format != nil {
		size := 0
		for _, s := range r.slices {
			size += s.block.SizeBetween(s.from, s.to)
			if s.block.Fixed() {
				size += (s.to - s.from) * record.Header
			}
		}
		if size <= maxFormatted {
			r.page, _ = m.Mem.TryAllocatePage(1 << bits.Len(uint(size-1))) // the reader can do without
		}
	}
	if m.size.Ranges > 1 {
		m.Pool.Start(&r.job, false)
	}
}

// finish returns once the range is sorted.
func (r *keyRange) finish(m *Merge) error {
	if m.size.Ranges > 1 {
		return m.wait(&r.job)
	}
	return r.work(m)
}

func (r *keyRange) work(m *Merge) error {
	start := time.Now()
	err := r.sort(m, true)
	if err == nil && r.page != nil {
		r.formatted, r.formattedCount = Format(r.page.Bytes(), &r.sorted, m.config.Format)
	}
	m.MergeTime.Add(int64(time.Since(start)))
	return err
}

// Format formats the first records into dst, for as long as the most that each can take
// fits. It returns the text, and how many records that is.
func Format(dst []byte, s *record.Sorted, format func(dst, key, value []byte) []byte) ([]byte, int) {
	text, inPages, layout, span := dst[:0], s.InPages(), s.Layout, prefetch.Span(s.Typical-1)
	for i, p := range s.Pairs {
		var key, value []byte
		if inPages { // as nearly always, and then with no call but the caller's
			if i+prefetch.Ahead < len(s.Pairs) {
				prefetch.Range(&record.Locate(s.Pages, s.Pairs[i+prefetch.Ahead].Pointer)[0], span)
			}
			b := record.Locate(s.Pages, p.Pointer)
			key, value = layout.Key(b), layout.Value(b)
		} else {
			s.Prefetch(i)
			key, value = s.KeyValue(i)
		}
		if len(text)+len(key)+len(value)+record.Header > len(dst) {
			return text, i
		}
		text = format(text, key, value)
	}
	return text, len(s.Pairs)
}

// sort makes a pair for each record, and sorts the pairs. A slice's number is the page in
// its records' addresses. If inline is allowed, records that fit their pairs are put in them.
func (r *keyRange) sort(m *Merge, inline bool) error {
	s := &r.sorted
	s.Layout, s.Layouts = r.chooseLayout(m.total.Layout)
	s.Pairs, s.Pages, s.Inline, s.Typical = r.pairs[:r.count], slices.Grow(s.Pages[:0], cap(r.slices)), inline && s.FitsPair(), m.typical
	if s.Flat = r.flat(m); s.Flat != nil {
		s.Inline = false
		return nil
	}
	sorter := pairsort.Sorter{
		Order: m.Order, Layout: s.Layout, Layouts: s.Layouts, PrefixIsKey: m.total.ShortKeyLen > 0, Merging: true, Stop: m.Stop,
	}
	oneInput := r.slices[0].input == r.slices[len(r.slices)-1].input
	if m.Order.AllowsFixed() && !sorter.PrefixIsKey && (!s.Fixed() || s.KeyLen > 8) && !oneInput {
		sorter.Depth = r.sharedBytes()
	}
	loader := pairsort.Loader{
		Depth: sorter.Depth, FlagNulls: m.Order.Nullable && !oneInput, Inline: s.Inline, OnlyAddresses: oneInput && !m.Groups,
	}
	if s.Fixed() {
		loader.As = s.Layout
	}
	rest := s.Pairs
	for i, slice := range r.slices {
		if i+1 < len(r.slices) {
			next := &r.slices[i+1]
			next.block.Prefetch(next.from, next.to)
		}
		address, _ := pointer.NewAddress(i, 0) // a cut keeps to that many slices
		count := slice.to - slice.from
		loader.Load(rest[:count], &slice.block.Block, slice.from, uint64(address))
		s.Pages, rest = append(s.Pages, slice.block.Data), rest[count:]
	}
	if oneInput {
		return nil
	}
	sorter.Pages = s.Pages
	return sorter.Sort(s.Pairs, r.scratch, loader.Nulls)
}

// flat returns the range's records if they lie just as the reader wants them, as those of sorted
// input often do.
func (r *keyRange) flat(m *Merge) []byte {
	s := &r.slices[0]
	if b := s.block; len(r.slices) == 1 && b.Offsets == nil && !m.Groups {
		return b.Data[s.from*b.Size : s.to*b.Size]
	}
	return nil
}

// chooseLayout returns the layout that all the range's records can be taken to have, or else that
// of each slice. It prefers the usual layout of the merge, if that is fixed: one odd record makes
// entries of a whole batch, but slows only the range that it is in.
func (r *keyRange) chooseLayout(usual record.Layout) (record.Layout, []record.Layout) {
	first, same, conform := r.slices[0].block.Layout, true, usual.Fixed()
	for i := range r.slices {
		s := &r.slices[i]
		same = same && s.block.Layout == first
		conform = conform && s.canHave(usual)
	}
	switch {
	case conform:
		return usual, nil
	case same:
		return first, nil
	}
	r.layouts = r.layouts[:0]
	for _, s := range r.slices {
		r.layouts = append(r.layouts, s.block.Layout)
	}
	return record.Layout{}, r.layouts
}

func (s *slice) canHave(layout record.Layout) bool {
	b := &s.block.Block
	if b.Fixed() {
		return b.Layout == layout
	}
	for i := s.from; i < s.to; i++ {
		if !layout.HoldsEntry(b.Data[b.Offset(i):]) {
			return false
		}
	}
	return true
}

// sharedBytes returns how many leading bytes all the keys have in common. In a narrow
// range that is often most of what they share with their neighbours. It gives up on so few that
// the prefixes will do as they are.
func (r *keyRange) sharedBytes() int {
	common := r.slices[0].block.At(r.slices[0].from).Key
	for i := range r.slices {
		s := &r.slices[i]
		common = common[:keys.Shared(common, s.block.At(s.from).Key)]
		common = common[:keys.Shared(common, s.block.At(s.to-1).Key)]
		if len(common) <= 2 {
			return 0
		}
	}
	return len(common)
}

// passed returns how many of the range's records the reader has passed.
func (r *keyRange) passed() int { return r.count - len(r.sorted.Pairs) }

// markPassed notes in the blocks how far the reader has come in the range.
func (r *keyRange) markPassed(m *Merge) {
	passed := r.passed()
	if len(r.slices) == 1 {
		r.slices[0].block.passed += passed
		return
	}
	if r.sorted.Inline {
		// Such pairs do not say where they came from. A sort of addresses has the same
		// order, and looks at no key, so it cannot be stopped.
		_ = r.sort(m, false)
	}
	for _, p := range r.pairs[:passed] {
		r.slices[pointer.Address(p.Pointer).Page()].block.passed++
	}
}
