package spool

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/internal/stretch"
	"github.com/tungsort/tungsort/internal/tournament"
)

// ended is the partition of a source that has no more.
const ended = math.MaxInt

// A source gives a run's bytes in order of partition.
type source interface {
	// partition returns that of the next bytes, or ended.
	partition() int
	// emit gives the sink some or all of that partition's bytes.
	emit(*Sink) error
}

// concatenate gives the sink each partition of each source in turn, and finishes it.
func concatenate(sink *Sink, sources []source) error {
	if len(sources) == 0 {
		return sink.Finish()
	}
	rank := func(i int) uint64 {
		if p := sources[i].partition(); p != ended {
			return uint64(p)<<32 | uint64(i)
		}
		return tournament.Done
	}
	// Only sources that have ended can tie.
	tree := tournament.New(len(sources), rank, func(_, _ int, rank uint64) (bool, uint64) { return true, rank })
	for sink.err == nil {
		i, _ := tree.Winner()
		p := sources[i].partition()
		if p == ended {
			break
		}
		sink.Begin(p)
		sink.fail(sources[i].emit(sink))
		tree.Replay(rank(i))
	}
	return sink.Finish()
}

func (s *Spool) open(runs []*run) ([]source, error) {
	sources := make([]source, len(runs))
	for i, r := range runs {
		var err error
		if r.batch != nil {
			sources[i] = r.batch.open()
		} else if sources[i], err = s.lanes[0].read(r); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// Drain ends the input, and gives the target every partition. What is in memory
// goes straight there. It charges extra bytes for the target until Close.
func (s *Spool) Drain(target Target, extra int64) error {
	return s.do(func() error {
		if err := s.flush(); err != nil {
			return err
		}
		s.seal()
		if err := s.planDrain(extra); err != nil {
			return err
		}
		sources, err := s.open(s.runs)
		if err != nil {
			return err
		}
		sink := NewSink(target, s.lanes[0].page.Bytes(), s.lanes[0].encoder, s.check)
		if s.opts.Workers > 1 && s.taken >= minSharedBatch {
			sink.relay = startRelay(s.mem, target)
		}
		err = panics.Catch(func() error { return concatenate(sink, sources) })
		return cmp.Or(err, sink.relay.stop(), s.fail(errDrained))
	})
}

// planDrain charges for the final merge. It does as little as it must to fit: take
// memory back from others, write batches, and then merge some runs first.
func (s *Spool) planDrain(extra int64) error {
	if err := s.dismissCrew(); err != nil {
		return err
	}
	for asked := false; ; asked = true {
		need := int64(len(s.runs))*sourceMemory + extra
		if s.mem.TryAcquire(need) {
			return nil
		}
		var err error
		switch {
		case !asked:
			err = s.unlocked(func() error { _, err := s.mem.Reclaim(s.ctx, min(need, s.room())); return err })
		case s.oldestInMemory() != nil:
			_, err = s.shrink()
		case len(s.runs) > leastFanIn:
			err = s.mergeSome(false)
		default:
			return s.unlocked(func() error { return s.mem.Acquire(s.ctx, need) })
		}
		if err != nil {
			return err
		}
	}
}

// mergeSome makes one run of some neighbours. All runs must be written. Growing says
// that more will follow.
func (s *Spool) mergeSome(growing bool) error {
	count := min(len(s.runs), maxRuns/4)
	for !s.mem.TryAcquire(int64(count) * sourceMemory) {
		if count /= 2; count < 2 {
			return errOverReservation
		}
	}
	defer s.mem.Release(int64(count) * sourceMemory)

	start, end := stretch.Runs{
		Count: len(s.runs), Growing: growing,
		Size:  func(i int) int64 { return s.runs[i].size },
		Reach: func(start int) int { return start + count },
	}.Choose()
	sources, err := s.open(s.runs[start:end])
	if err != nil {
		return err
	}
	merged := new(run)
	s.runs = slices.Replace(s.runs, start, end, merged)
	err = s.lanes[0].write(merged, sources, s.check)
	s.spilled.Add(merged.size)
	return err
}

var errDrained = errors.New("shuffle: the writer has been drained")
