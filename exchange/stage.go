package exchange

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/memory"
)

var errExited = errors.New("exchange: a task's goroutine exited")

// A stage is a task for each of some partitions.
type stage struct {
	name       string
	partitions int
	reserve    int64 // what a task reserves, the caller's code apart
	task       func(ctx context.Context, task *memory.Task, partition int) error
}

// run runs the tasks, and returns the first error once they have all ended.
func (s stage) run(parent context.Context, opts *Options) error {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	var (
		next    atomic.Int64
		workers sync.WaitGroup
		errs    = make([]error, s.workers(opts))
	)
	for w := range errs {
		workers.Go(func() {
			errs[w] = errExited // unless Catch returns
			defer func() {
				if errs[w] != nil {
					cancel(errs[w])
				}
			}()
			errs[w] = panics.Catch(func() (err error) {
				for p := int(next.Add(1) - 1); p < s.partitions && err == nil; p = int(next.Add(1) - 1) {
					err = s.runTask(ctx, opts.Manager, p)
				}
				return err
			})
		})
	}
	workers.Wait()
	failure := errors.Join(errs...)
	panics.Resume(failure)
	switch {
	case failure == nil:
		return nil
	case parent.Err() != nil:
		return parent.Err()
	}
	return context.Cause(ctx)
}

// workers lets reservations take half of what is unreserved. The rest is for
// records, for the caller's code, and for making a lost output again.
func (s stage) workers(opts *Options) int {
	budget := opts.Manager.Snapshot()
	fit := (budget.Limit - budget.Reserved) / 2 / s.reserve
	return int(max(min(fit, int64(opts.Workers), int64(s.partitions)), 1))
}

func (s stage) runTask(ctx context.Context, m *memory.Manager, p int) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	name := fmt.Sprintf("%s task %d", s.name, p)
	task := m.NewTask(name)
	defer closeInto(&err, task)
	if err := s.task(ctx, task, p); err != nil {
		return fmt.Errorf("exchange: %s: %w", name, err)
	}
	return nil
}

// charge accounts for n bytes of heap, until the result is closed.
func charge(ctx context.Context, task *memory.Task, name string, n int64) (*memory.Consumer, error) {
	c, err := task.NewConsumer(ctx, memory.ConsumerOptions{Name: name, Reserve: n})
	if err != nil {
		return nil, err
	}
	if err := c.Acquire(ctx, n); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}
