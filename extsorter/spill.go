package extsorter

import (
	"cmp"
	"context"
	"errors"

	"github.com/tungsort/tungsort/internal/panics"
)

// spillFor is the sorter's [memory.Spiller]. It runs on the goroutine that wants
// the memory. A failure is kept for the sorter's own caller, and frees memory too.
func (s *UnsafeExternalSorter) spillFor(ctx context.Context, need int64) error {
	s.wanted.Add(1)
	select {
	case s.lock <- struct{}{}:
		s.wanted.Add(-1)
	case <-ctx.Done():
		s.wanted.Add(-1)
		return ctx.Err()
	}
	defer s.unlock()
	if s.err != nil {
		return nil
	}

	target := s.mem.Usage().Held - need
	check := func() error {
		if ctx.Err() != nil {
			return cmp.Or(s.check(), errAskerGone)
		}
		return s.check()
	}
	err := panics.Catch(func() (err error) {
		for more := true; more && err == nil && s.mem.Usage().Held > target; {
			more, err = s.shrink(check)
		}
		return err
	})
	if errors.Is(err, errAskerGone) {
		return ctx.Err()
	}
	if err != nil {
		_ = s.fail(err) // the cause matters more than the clean-up
	}
	return nil
}

// errAskerGone abandons a spill that nobody waits for. The sorter is unharmed.
var errAskerGone = errors.New("the request for memory was cancelled")

// spillAll frees all the memory that can be freed.
func (s *UnsafeExternalSorter) spillAll() error {
	for {
		if more, err := s.shrink(s.check); !more || err != nil {
			return err
		}
	}
}

// shrink takes one step towards holding less, the cheapest first, and reports
// whether there was one to take. It acquires nothing.
func (s *UnsafeExternalSorter) shrink(check func() error) (bool, error) {
	if len(s.crew.jobs) > 0 {
		return true, s.collect()
	}
	if s.merge != nil {
		return true, s.putOffMerge()
	}
	j := s.oldestInMemory()
	if j == nil {
		j, s.filler.recordSize = s.seal(true), 0
	}
	if j == nil {
		return s.stripLanes(), nil
	}
	j.check = check
	return true, s.perform(j)
}
