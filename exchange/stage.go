package exchange

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/memory"
)

// patience is how long a task waits for other stages' extra workers. It is finite
// because their callers' code may in turn be waiting for this stage.
const patience = 30 * time.Second

var errExited = errors.New("exchange: a task's goroutine exited")

// A stage is a task for each of some partitions. More workers must not make it fail
// where one would succeed, so:
//
//   - A task's memory is reserved before it starts. While another is running, it starts
//     only if that leaves ample room.
//   - A task that runs short all the same is tried again alone. That is safe until it
//     calls the caller's result function, since an input may be read twice.
//   - A task that is short even alone waits while other stages have extra workers. Those are
//     admitted tasks of the budget, so it waits for them in the budget's queue.
type stage struct {
	name       string
	partitions int
	least      int64 // what a task cannot do without
	spare      int64 // what an extra worker also sets aside, for the result function
	task       func(ctx context.Context, a *attempt) error
}

// An attempt is one try at a stage's task.
type attempt struct {
	partition int
	task      *memory.Task
	reserved  *memory.Consumer // holds memory for the consumers that are yet to be made
	final     bool             // it has called the result function, and cannot be repeated
	err       error
}

// beginResult must come before the call of the caller's result function.
func (a *attempt) beginResult(ctx context.Context) error {
	a.final = true
	return a.reserved.SetReserve(ctx, 0)
}

// A scheduler runs one stage, from the goroutine that started it.
type scheduler struct {
	stage
	opts     *Options
	ctx      context.Context
	cancel   context.CancelCauseFunc
	next     int // the first partition that has not been tried
	finished chan *attempt
	failures []error
}

// run runs the tasks, and returns the first error once they have all ended.
func (s stage) run(parent context.Context, opts *Options) error {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	workers, err := s.workers(ctx, opts)
	if err != nil {
		return err
	}
	r := &scheduler{stage: s, opts: opts, ctx: ctx, cancel: cancel, finished: make(chan *attempt, workers)}
	for r.next < s.partitions && len(r.failures) == 0 {
		for _, p := range r.runTogether(workers) {
			if len(r.failures) == 0 {
				r.runAlone(p)
			}
		}
	}
	if len(r.failures) == 0 {
		return nil
	}
	panics.Resume(errors.Join(r.failures...))
	return cmp.Or(parent.Err(), r.failures[0])
}

// workers lets reservations take half of what is unreserved, or of a caller's task's
// share. The rest is for records, for the caller's code, and for other stages.
func (s stage) workers(ctx context.Context, opts *Options) (n int, err error) {
	var room int64
	if opts.Task == nil {
		budget := opts.Manager.Snapshot()
		room = budget.Limit - budget.Reserved
	} else {
		var probe *memory.Consumer
		if probe, err = opts.Task.NewConsumer(ctx, memory.ConsumerOptions{Name: "exchange"}); err != nil {
			return 0, err
		}
		defer closeInto(&err, probe)
		room = probe.Share()
	}
	return int(max(min(room/2/max(s.least+s.spare, 1), int64(opts.Workers), int64(s.partitions)), 1)), nil
}

// runTogether runs tasks side by side until none is left, or one fails or is short of
// memory. It waits for the rest, and returns the partitions of those that were short.
func (r *scheduler) runTogether(workers int) (short []int) {
	for running := 0; ; running-- {
		for r.next < r.partitions && len(short)+len(r.failures) == 0 && running < workers && r.hasRoom(running) {
			r.start(r.next, running > 0)
			r.next++
			running++
		}
		if running == 0 {
			return short
		}
		if a := <-r.finished; r.wasShort(a) {
			short = append(short, a.partition)
		} else {
			r.fail(a.err)
		}
	}
}

// hasRoom applies the rule of [stage.workers] to the budget as it is now, so that a
// stage gives way to those that start after it, and to any that wait in the queue.
func (r *scheduler) hasRoom(running int) bool {
	if running == 0 || r.opts.Manager == nil {
		return true
	}
	budget := r.opts.Manager.Snapshot()
	return budget.Queued == 0 && budget.Limit-budget.Reserved >= int64(running+2)*(r.least+r.spare)
}

// runAlone runs a task with no other of the stage beside it. If it is short while others'
// extra workers run, it waits for room and tries again. How much it lacks is not known,
// since a caller's Open need not declare it, so each wait is for twice as much as the last.
func (r *scheduler) runAlone(p int) {
	waiting, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	var room, granted int64 // the last that it waited for, and the last that it got
	for {
		before := r.budget()
		r.start(p, false)
		a := <-r.finished
		after := r.budget()
		crowded := before.Admitted > 0 || after.Admitted > 0
		if !r.wasShort(a) || !crowded || r.least > after.Limit || granted >= after.Limit || waiting.Err() != nil {
			r.fail(a.err)
			return
		}
		room = min(max(2*room, r.least, smallRow), after.Limit)
		// The next try makes its own reservations. A refusal leaves the verdict to it too.
		opts := memory.TaskOptions{Name: r.name + " task", Reserve: room, WaitOnlyForAdmitted: true}
		if task, err := r.opts.Manager.Admit(waiting, opts); err == nil {
			granted = room
			r.fail(task.Close())
		}
	}
}

// budget returns the manager's state, or nothing if all the work is one task's.
func (r *scheduler) budget() memory.Snapshot {
	if r.opts.Manager == nil {
		return memory.Snapshot{}
	}
	return r.opts.Manager.Snapshot()
}

// wasShort reports whether an attempt failed for lack of memory, and may be repeated.
func (r *scheduler) wasShort(a *attempt) bool {
	return !a.final && (errors.Is(a.err, memory.ErrOutOfMemory) ||
		r.opts.MaxRecordSize == 0 && errors.Is(a.err, tungsort.ErrRecordTooLarge))
}

// fail records an error, if there is one, and cancels the other tasks.
func (r *scheduler) fail(err error) {
	if err != nil {
		r.failures = append(r.failures, err)
		r.cancel(err)
	}
}

// start begins an attempt, which is sent to finished when it ends. It returns once the
// attempt has its reservation or has been refused, so that hasRoom sees the outcome.
func (r *scheduler) start(p int, extra bool) {
	a, admitted := &attempt{partition: p, err: errExited}, make(chan struct{}, 2)
	go func() {
		defer func() {
			admitted <- struct{}{}
			r.finished <- a
		}()
		a.err = panics.Catch(func() error { return r.runAttempt(a, extra, admitted) })
	}()
	<-admitted
}

func (r *scheduler) runAttempt(a *attempt, extra bool, admitted chan<- struct{}) (err error) {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	name := fmt.Sprintf("%s task %d", r.name, a.partition)
	if a.task = r.opts.Task; a.task == nil {
		if a.task, err = r.newTask(name, extra); err != nil {
			return err
		}
		defer closeInto(&err, a.task)
	}
	worker := memory.ConsumerOptions{Name: "exchange: worker", Reserve: r.least}
	if extra {
		worker.Reserve += r.spare
	}
	if a.reserved, err = a.task.NewConsumer(r.ctx, worker); err == nil {
		defer closeInto(&err, a.reserved)
		admitted <- struct{}{}
		// The task's own consumers reserve the least again, piece by piece.
		if err = a.reserved.SetReserve(r.ctx, worker.Reserve-r.least); err == nil {
			err = r.task(r.ctx, a)
		}
	}
	if err != nil {
		return fmt.Errorf("exchange: %s: %w", name, err)
	}
	return nil
}

// newTask makes a worker's task. An extra worker's is admitted, so that a stage which is
// short waits for it. It asks for no reserve, and so does not wait itself.
func (r *scheduler) newTask(name string, extra bool) (*memory.Task, error) {
	if extra {
		return r.opts.Manager.Admit(r.ctx, memory.TaskOptions{Name: name})
	}
	return r.opts.Manager.NewTask(name), nil
}
