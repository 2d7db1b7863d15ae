package extsorter

import (
	"fmt"
	"slices"

	"github.com/tungsort/tungsort/extsorter/internal/merge"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/record"
)

// Split returns at most n ranges that cover the output, in order, with about equal bytes in each.
// Equal keys stay together. It reserves the memory to read all the ranges at once, until Close or
// the next Split: there are fewer if n would not fit.
//
// Only Combine knows how large its results are, so with one, Split first folds the whole output.
// It need not if n records of Options.MaxRecordSize take no more than a quarter of the budget.
func (r *Result) Split(n int) (ranges []Range, err error) {
	if n < 1 {
		return nil, fmt.Errorf("sorter: cannot split into %d ranges: ask for at least 1", n)
	}
	s := r.s
	err = s.doAlone(func() error {
		s.promise(1, 0)
		each, err := s.outputSize(n)
		if err != nil {
			return err
		}
		need := plan.Need{Kind: plan.Split, Readers: n, Bytes: each, MayCombine: true}
		if err := s.control.satisfy(s.status.ctx, &need, nil); err != nil {
			return err
		}
		each = max(each, plan.OutputMemory(s.control.largest()))
		for n = need.Readers; n > 1 && !s.promise(n, each); {
			n /= 2 // neighbours have reserved some of the share
		}
		bounds, err := s.findBounds(n)
		s.promise(len(bounds)+1, each)
		ranges = make([]Range, len(bounds)+1)
		for i, bound := range bounds {
			ranges[i].To, ranges[i+1].From = bound, bound
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return ranges, nil
}

// promise reserves the outputs of some iterators, and reports whether it could.
func (s *UnsafeExternalSorter) promise(count int, each int64) bool {
	if count == 1 {
		each = 0
	}
	_, err := s.reservation.change(func(next *reserved) { next.promised, next.eachPromised = int64(count)*each, each })
	if err == nil {
		s.control.mu.Lock()
		defer s.control.mu.Unlock()
		s.control.state.Ranges = count
	}
	return err == nil
}

// outputSize returns what the output of any iterator will come to take, if there are to be some.
func (s *UnsafeExternalSorter) outputSize(count int) (int64, error) {
	size := plan.OutputMemory(s.control.largest())
	if s.config.Combine == nil || count == 1 {
		return size, nil
	}
	if limit := s.config.MaxRecordSize; limit > 0 && plan.OutputMemory(record.Header+limit) <= s.mem.FairShare()/4/int64(count) {
		return plan.OutputMemory(record.Header + limit), nil
	}
	it, err := s.newIterator(request{internal: true})
	if err != nil {
		return 0, err
	}
	for it.nextBlock().Count > 0 {
		size = max(size, int64(len(it.output.reader.output.Bytes())))
	}
	return size, it.Err()
}

// An output is cut by reading it, rather than its indexes, if it has at most smallOutput bytes, and
// either lies in memory or is to have ranges of at most smallRange.
const smallOutput, smallRange = 4 << 20, 128 << 10

// findBounds returns the keys that cut the output into at most n ranges.
func (s *UnsafeExternalSorter) findBounds(n int) (bounds []*Bound, err error) {
	if n == 1 {
		return nil, nil
	}
	cutter := cutter{order: &s.order, ranges: n}
	sampled, err := s.cutByIndexes(&cutter)
	if sampled || err != nil {
		return cutter.bounds, err
	}
	it, err := s.newIterator(request{unfolded: true, internal: true})
	if err != nil {
		return nil, err
	}
	defer it.output.close()
	for !cutter.done() && it.Next() {
		r, _ := it.record()
		cutter.add(&r, int64(r.Size()))
	}
	return cutter.bounds, it.Err()
}

// cutByIndexes gives the cutter the samples of all runs in order, if they are good enough, and
// reports whether it did. If not, it tells the cutter the weight of all the records.
func (s *UnsafeExternalSorter) cutByIndexes(cutter *cutter) (sampled bool, err error) {
	c := &s.control
	err = c.satisfy(s.status.ctx, &plan.Need{Kind: plan.Read, MayCombine: true}, func(step plan.Step) (bool, error) {
		sizes := c.state.Lanes[0].Runs
		indexes, indexSizes, indexed := indexesOf(c.runs.runsOf(sizes), sizes)
		bytes := c.state.Bytes
		small := bytes <= smallOutput && (bytes <= c.state.InMemory || bytes <= int64(cutter.ranges)*smallRange)
		// Runs with no index may make a range an eighth too large, or more if there are many ranges.
		if small || indexed < bytes-bytes/int64(8*min(cutter.ranges, 8)) {
			cutter.total = weightOf(c.runs.runsOf(sizes), sizes)
			return true, nil
		}
		step.Merge = plan.SmallestMerge(indexSizes)
		config := merge.Config{Context: s.status.ctx, Size: step.Merge, Runs: indexes, Sizes: indexSizes}
		m, err := merge.Open(&s.io.merges, config)
		if m == nil {
			return false, err
		}
		// The samples are few, so neighbours wait for this job rather than suspend it.
		sampled, cutter.total = true, indexed
		c.setBusy(true)
		defer c.setBusy(false)
		return true, c.asJob(0, func() error {
			defer m.Close()
			return s.withCallbacks(func() error { return m.Use(func() error { return cutter.addSamples(m) }) })
		})
	})
	return sampled, err
}

// indexesOf returns the indexes that stand for whole runs, and the bytes of those runs.
func indexesOf(runs []*run.Run, sizes []plan.Run) (indexes []*run.Run, indexSizes []plan.Run, bytes int64) {
	follows := false
	for i, r := range runs {
		follows = follows && sizes[i].Follows
		if index := r.Index(); index != nil && sizes[i].Whole {
			size := plan.Run{Records: index.Records, Bytes: index.Bytes, Follows: follows}
			if index.InMemory() {
				size.Held = index.Bytes
			}
			indexes, indexSizes, bytes, follows = append(indexes, index), append(indexSizes, size), bytes+sizes[i].Bytes, true
		}
	}
	return indexes, indexSizes, bytes
}

// weightOf returns about the bytes of the keys and values in some runs.
func weightOf(runs []*run.Run, sizes []plan.Run) (weight int64) {
	for i, r := range runs {
		weight += sizes[i].Bytes
		if !r.Layout.Fixed() || sizes[i].Bytes >= sizes[i].Records*int64(record.Header+r.Layout.Size) {
			weight -= record.Header * sizes[i].Records
		}
	}
	return weight
}

// A cutter is shown records or samples in order, and cuts before each that takes a range past its
// part of what is left. So a frequent key, which cannot be cut, does not make the next ranges small.
type cutter struct {
	order  *record.Order
	ranges int
	total  int64 // the weight of all that it will be shown

	bounds        []*Bound
	first         *record.Record // of the current range
	weight, start int64
}

func (c *cutter) done() bool { return len(c.bounds) == c.ranges-1 }

func (c *cutter) add(r *record.Record, weight int64) {
	due := c.weight+weight/2-c.start >= (c.total-c.start)/int64(c.ranges-len(c.bounds))
	if c.first == nil || due && c.order.CompareRecords(c.first, r) < 0 {
		key := append([]byte{}, r.Key...)
		if c.first != nil {
			c.bounds, c.start = append(c.bounds, &Bound{r.Prefix, slices.Clip(key), r.Null}), c.weight
		}
		c.first = &record.Record{Prefix: r.Prefix, Key: key, Null: r.Null}
	}
	c.weight += weight
}

func (c *cutter) addSamples(m *merge.Merge) error {
	for !c.done() {
		s, err := m.Next()
		if s == nil {
			return err
		}
		for i := 0; i < len(s.Pairs) && !c.done(); i++ {
			sample := s.At(i)
			c.add(&sample, run.Weight(sample.Value))
		}
		s.Skip(len(s.Pairs))
	}
	return nil
}
