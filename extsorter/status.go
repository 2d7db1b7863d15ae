package extsorter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/memory"
)

var (
	errClosed   = fmt.Errorf("sorter: %w", memory.ErrClosed)
	errPanicked = errors.New("sorter: an earlier call panicked")
)

// A phaseError is a call that is out of turn. It matches memory.ErrClosed.
type phaseError string

func (e phaseError) Error() string      { return "sorter: " + string(e) }
func (phaseError) Is(target error) bool { return target == memory.ErrClosed }

const (
	errInputEnded   phaseError = "it takes no more records, since its output has been asked for"
	errSecondTime   phaseError = "its output has been asked for already; to read it more than once, keep the Result of one call to Finish"
	errWriterClosed phaseError = "the writer is closed"
)

// A status says whether a sorter may go on. Any goroutine may call it.
type status struct {
	ctx      context.Context
	firstErr atomic.Pointer[error]
	closed   atomic.Bool
	raised   atomic.Bool // a panic has been raised again in a caller
	watch    watch
}

// contextError returns the context's error, with its cause if it was given one.
func contextError(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}

// stop returns an error if work should stop. All work calls it every so often.
func (s *status) stop() error {
	s.watch.noteProgress()
	if err := s.firstErr.Load(); err != nil {
		return *err
	}
	return contextError(s.ctx)
}

// fail records an error, unless it is nil or not the first. All work then stops.
func (s *status) fail(err error) {
	if err != nil {
		s.firstErr.CompareAndSwap(nil, new(err))
	}
}

func (s *status) failed() bool { return s.firstErr.Load() != nil }

// do runs a step of a caller's, who holds no lock. An error fails the sorter, which then gives
// back what it can. The result is the sorter's first error, or its first panic.
func (s *UnsafeExternalSorter) do(step func() error) (err error) {
	status := &s.status
	if status.closed.Load() {
		return errClosed
	}
	err = errPanicked // unless step returns
	defer func() {
		if err == nil {
			return
		}
		status.fail(err)
		_ = s.discard() // the cause matters more than the clean-up
		err = *status.firstErr.Load()
		if _, panicked := errors.AsType[*panics.Error](err); panicked && !status.raised.Swap(true) {
			panics.Resume(err)
		}
	}()
	if failed := status.stop(); failed != nil {
		return failed
	}
	if failed := step(); failed != nil {
		return failed
	}
	// A comparator may have failed the sort, through the context, in its very last call.
	return status.stop()
}

// doAlone is do for a step whose error is its caller's alone, such as a read of a Result. What
// harms the runs has failed the sorter by itself.
func (s *UnsafeExternalSorter) doAlone(step func() error) (own error) {
	if err := s.do(func() error { own = step(); return nil }); err != nil {
		return err
	}
	return own
}

// check returns the error of a sorter that has failed or is closed.
func (s *UnsafeExternalSorter) check() error { return s.do(func() error { return nil }) }

// callbacks keeps the caller's Compare and Combine from running at once, where it has asked for
// one worker and uses one goroutine.
type callbacks struct {
	exist, oneWorker bool
	concurrent       atomic.Bool // the caller uses several goroutines, so its functions may too
	serial           sync.Mutex
}

// withCallbacks runs work that may call Compare or Combine.
func (s *UnsafeExternalSorter) withCallbacks(work func() error) error {
	c := &s.callbacks
	if !c.exist {
		return work()
	}
	if c.oneWorker && !c.concurrent.Load() {
		c.serial.Lock()
		defer c.serial.Unlock()
	}
	s.status.watch.foreign.Add(1)
	defer s.status.watch.foreign.Add(-1)
	return work()
}
