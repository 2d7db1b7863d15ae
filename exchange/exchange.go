package exchange

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/row"
)

// An Exchange is a table whose rows have been moved to where a distribution needs
// them, or the output of [NewJoin]. Any goroutine may call it.
type Exchange struct {
	opts    Options
	in, out Table

	lease      *memory.Lease    // nil if it is part of a join, whose plan has the lease
	task       *memory.Task     // of what outlasts a stage
	held       *memory.Consumer // a broadcast's rows, or range bounds
	rangeKeys  *row.KeyEncoder
	ranges     partition.Partitioner
	shuffled   *shuffled
	join       *joinPlan
	openSource func(ctx context.Context, task *memory.Task, partition int) (source, error)

	mu     sync.Mutex
	users  int // stages that run, and rows that are open
	closed bool
}

// New returns the rows of in, distributed as need says. Unless they already are, it
// runs the map stage before it returns, and for Ordered a sampling stage before that.
// The input must stay readable until Close, in case an output is lost. A budget that
// cannot run one task is refused before any row is read, with one that would do.
func New(ctx context.Context, in Table, need partition.Distribution, opts Options) (_ *Exchange, err error) {
	if err := in.validate(); err != nil {
		return nil, err
	}
	e := &Exchange{opts: opts, in: in, out: in}
	if e.lease, err = e.opts.resolve(); err != nil {
		return nil, err
	}
	e.task = e.lease.Task
	if in.Partitioning.Satisfies(need) {
		return e, nil
	}
	done := false
	defer func() {
		if !done { // an error or a panic
			closeInto(&err, e)
		}
	}()
	if err := e.plan(ctx, need); err != nil {
		return nil, err
	}
	if err := e.move(ctx); err != nil {
		return nil, err
	}
	done = true
	return e, nil
}

// pick returns a partitioning that satisfies need.
func pick(need partition.Distribution, partitions int) (partition.Partitioning, error) {
	p := partition.Partitioning{Partitions: cmp.Or(need.Partitions, partitions)}
	switch need.Kind {
	case partition.Unspecified:
		p.Kind = partition.RoundRobin
	case partition.AllTuples:
		p.Kind, p.Partitions = partition.Single, 1
	case partition.Broadcast:
		p.Kind, p.Partitions, p.Columns = partition.Replicated, 1, slices.Clone(need.Columns)
	case partition.Clustered, partition.HashClustered:
		p.Kind, p.Columns = partition.Hash, slices.Clone(need.Columns)
	case partition.Ordered:
		p.Kind, p.Orders = partition.Range, slices.Clone(need.Orders)
	}
	if p.Partitions < 1 || !p.Satisfies(need) {
		return p, fmt.Errorf("exchange: no partitioning satisfies the distribution %+v", need)
	}
	return p, nil
}

// plan describes the output, and reads and holds nothing yet.
func (e *Exchange) plan(ctx context.Context, need partition.Distribution) (err error) {
	e.out = Table{Schema: e.in.Schema, Open: e.openRows}
	if e.out.Partitioning, err = pick(need, e.opts.Partitions); err != nil || e.out.Partitioning.Kind == partition.Replicated {
		return err
	}
	if e.shuffled, err = newShuffled(ctx, &e.opts, e.in.partitions(), e.out.partitions()); err != nil {
		return err
	}
	e.openSource, e.out.LeastMemory = e.shuffled.open, e.shuffled.readMemory()
	e.shuffled.router, err = e.router()
	return err
}

// move checks the budget, and carries out the plan.
func (e *Exchange) move(ctx context.Context) (err error) {
	s := e.shuffled
	if s == nil {
		b, err := e.collect(ctx)
		e.openSource = b.open
		return err
	}
	if err := e.opts.checkBudget(ctx, max(e.samplingMemory(), s.heldMemory()+max(s.mapMemory(), s.readMemory()))); err != nil {
		return err
	}
	if e.out.Partitioning.Kind == partition.Range {
		if e.ranges, err = e.sampleRanges(ctx); err != nil {
			return err
		}
	}
	return e.write(ctx)
}

// write runs the map stage, which learns how wide a row the readers must hold.
func (e *Exchange) write(ctx context.Context) error {
	err := e.shuffled.write(ctx, e.task)
	e.out.LeastMemory = e.shuffled.readMemory()
	return err
}

// Output returns the table that the exchange made, which is its input if nothing had
// to move. It can be read any number of times until Close, and be the input of
// another exchange. A partition that was filled here has its rows in the order of the
// input partitions, and those of each as they came, or by their bytes for round-robin.
// A broadcast has one partition, for any number of tasks to open at once.
func (e *Exchange) Output() Table { return e.out }

// Run is a result stage. It calls result for each partition of the output, on up to
// Workers goroutines at once, and returns the first error of result or of the rows.
// The task is for result's sorters and other consumers, which it must close. The rows
// last until it returns, and Run closes them.
func (e *Exchange) Run(ctx context.Context, result func(ctx context.Context, task *memory.Task, partition int, rows Rows) error) error {
	if err := e.enter(); err != nil {
		return err
	}
	defer e.leave()
	spare := e.opts.sorterMemory() // most results sort
	if e.join != nil {
		spare += e.join.wideMemory()
	}
	return stage{
		name: "result", partitions: e.out.partitions(), least: e.out.LeastMemory, spare: spare,
		task: func(ctx context.Context, a *attempt) error {
			return e.out.read(ctx, a.task, a.partition, func(rows Rows) error {
				if err := a.beginResult(ctx); err != nil {
					return err
				}
				return result(ctx, a.task, a.partition, rows)
			})
		},
	}.run(ctx, &e.opts)
}

func (e *Exchange) enter() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return errClosed
	}
	e.users++
	return nil
}

func (e *Exchange) leave() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.users--
}

// Close frees the map outputs and gives back all memory. While Run is running, or
// rows that the exchange holds are open, it returns an error and changes nothing. It
// is safe to call twice.
func (e *Exchange) Close() (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.closed:
		return nil
	case e.users > 0:
		return errors.New("exchange: Close was called while its output is being read")
	}
	e.closed = true
	if e.shuffled != nil {
		err = e.shuffled.close()
	}
	if e.held != nil {
		err = errors.Join(err, e.held.Close())
	}
	if e.join != nil {
		err = errors.Join(err, e.join.Close())
	}
	if e.lease != nil {
		err = errors.Join(err, e.lease.Close())
	}
	return err
}
