package tungsort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/internal/tournament"
	"github.com/tungsort/tungsort/memory"
)

// ErrOutOfOrder reports a record that comes before the one ahead of it, in an input that must
// be in order.
var ErrOutOfOrder = errors.New("records are out of order")

// Merge returns the records of inputs that are each in order, as a stable sort of one input
// after another would: ties go to the earlier input. It applies the options' Descending,
// Compare, Prefix, Combine, Unique and Limit, all on the goroutine that calls Next. It reads the
// inputs as it goes, never spills, and leaves them to the caller to close.
//
// The iterator fails with an input's error, with that of ctx, or with an [ErrOutOfOrder] that
// gives the record's number and, of several inputs, the input's index, both counted from 0.
//
// A merge copies at most the last key and, under Combine, the value that is being folded. For
// these it reserves MaxRecordSize, or else 64 KiB and more when it must. If a copy passes
// MaxRecordSize or the budget, the error is [ErrRecordTooLarge]. It also reserves 5 KiB, and 80
// bytes for each input.
func Merge(ctx context.Context, opts Options, inputs ...Records) (*Iterator, error) {
	lease, err := opts.leaseForStream("merge")
	if err != nil {
		return nil, err
	}
	m, err := newMerger(ctx, lease.Task, opts, inputs)
	if err != nil {
		return nil, errors.Join(err, lease.Close())
	}
	m.lease = lease
	return &Iterator{extsorter.NewChainedIterator(m.output(opts.Combine)), m}, nil
}

// leaseForStream checks the options of a merge or a save, names it if they do not, and joins or
// makes its task.
func (o *Options) leaseForStream(name string) (lease *memory.Lease, err error) {
	o.Name = cmp.Or(o.Name, name)
	if err = o.setup().Validate(); err == nil {
		lease, err = memory.NewLease(memory.LeaseOptions{MemoryLimit: o.MemoryLimit, Manager: o.Manager, Task: o.Task, Name: o.Name})
	}
	if err != nil {
		return nil, fmt.Errorf("%s options: %w", name, err)
	}
	return lease, nil
}

// contextInterval is how many records a merge reads between looks at its context.
const contextInterval = 64

// A merger is the Records that Merge returns, and that Save writes. To the tournament's merge it
// adds the check of the order, Unique, the Limit and the context.
type merger struct {
	// Guarded gives it NextRecord, which an extsorter.ChainedIterator prefers to Next.
	tournament.Guarded
	// The Limit allows Steps+later more records. The context is looked at when Steps runs out.
	later int64

	ctx    context.Context
	name   string
	inputs int
	held   *heldRecord   // the last key, unless the tournament remembers it
	lease  *memory.Lease // nil if the task outlasts the merger
	unique bool
	ended  bool // Next has returned false
	closed bool
	err    error
}

func newMerger(ctx context.Context, task *memory.Task, opts Options, inputs []Records) (*merger, error) {
	if ctx.Err() != nil {
		return nil, contextError(ctx)
	}
	held, err := newHeldRecord(ctx, task, opts, tournament.MergeMemory(len(inputs)))
	if err != nil {
		return nil, err
	}
	order := tournament.Order{Descending: opts.Descending, Compare: opts.Compare, Prefix: opts.Prefix}
	m := &merger{later: cmp.Or(opts.Limit, math.MaxInt64), ctx: ctx, name: opts.Name, inputs: len(inputs), held: held, unique: opts.Unique}
	m.Heads, m.Guard = tournament.NewMerge(order, inputs), m
	return m, nil
}

// output returns the merger's records, folded if there is a function for that.
func (m *merger) output(combine func(key, acc, value []byte) []byte) Records {
	if combine == nil {
		return m
	}
	return &foldingMerger{merger: m, combine: combine}
}

// contextError returns an error that matches both that of a finished context and its cause.
func contextError(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

func (m *merger) Next() bool { return m.Settle(m.step() && m.Heads.Next()) }

// Settle finishes a Next, given whether the tournament has moved to a record.
func (m *merger) Settle(moved bool) bool {
	for ; moved; moved = m.step() && m.Heads.Next() {
		if m.Heads.Rose() {
			return true
		}
		if m.err = m.checkOrder(); m.err != nil {
			break
		}
		if m.unique && m.Heads.Repeats(m.held.key()) {
			m.later++ // a record that is dropped does not count against the Limit
			continue
		}
		if !m.Heads.Remembers() {
			m.err = m.held.setKey(m.Heads.Key())
		}
		return m.err == nil || m.finish()
	}
	return m.finish()
}

// step counts one record, and reports whether the Limit and the context allow it.
func (m *merger) step() bool {
	m.Steps--
	return m.Steps >= 0 || m.renewSteps()
}

func (m *merger) renewSteps() bool {
	granted := min(m.later, contextInterval)
	m.Steps, m.later = granted-1, m.later-granted
	return granted > 0 && m.ctx.Err() == nil
}

// checkOrder returns an error if the inputs' current record comes before the previous one.
func (m *merger) checkOrder() error {
	if !m.Heads.Fell(m.held.key()) {
		return nil
	}
	input, number := m.Heads.Position()
	where := ""
	if m.inputs > 1 {
		where = fmt.Sprintf("in input %d, ", input)
	}
	return fmt.Errorf("%s: %w: %srecord %d belongs before record %d", m.name, ErrOutOfOrder, where, number, number-1)
}

// finish ends the output, gives the memory back, and returns false.
func (m *merger) finish() bool {
	switch {
	case m.ended:
		return false
	case m.closed:
		m.err = fmt.Errorf("%s: %w", m.name, ErrClosed)
	case m.ctx.Err() != nil:
		// A comparator or a fold fails a merge by cancelling its context, and may then return
		// anything. So this error is looked for at the very end too, and replaces any other.
		m.err = contextError(m.ctx)
	}
	m.ended, m.err = true, cmp.Or(m.err, m.Heads.Err(), m.Close())
	return false
}

func (m *merger) Key() []byte   { return m.Heads.Key() }
func (m *merger) Value() []byte { return m.Heads.Value() }
func (m *merger) Err() error    { return m.err }

// Close gives the memory back. It is safe to call twice.
func (m *merger) Close() error {
	if m.closed {
		return nil
	}
	m.closed, m.Steps, m.later = true, 0, 0
	m.Heads.Stop()
	err := m.held.close()
	if m.lease != nil {
		err = errors.Join(err, m.lease.Close())
	}
	return err
}

// A foldingMerger is a merger under Combine. It finds the end of a key's records by reading one
// more, so its current record is the held one.
type foldingMerger struct {
	*merger
	combine func(key, acc, value []byte) []byte
	started bool
	ahead   bool // the tournament is on the first record of the next key
}

func (f *foldingMerger) NextRecord() (key, value []byte, ok bool) {
	if !f.Next() {
		return nil, nil, false
	}
	return f.Key(), f.Value(), true
}

func (f *foldingMerger) Next() bool {
	if !f.step() {
		return f.finish()
	}
	if !f.started {
		f.started, f.ahead = true, f.Heads.Next()
	}
	if !f.ahead {
		return f.finish()
	}
	f.err = f.fold()
	return f.err == nil || f.finish()
}

// fold makes the held record that of the tournament's current key.
func (f *foldingMerger) fold() error {
	if err := f.held.setKey(f.Heads.Key()); err != nil {
		return err
	}
	for value := f.Heads.Value(); ; {
		if err := f.held.setValue(value); err != nil {
			return err
		}
		if f.ahead = f.Heads.Next(); !f.ahead {
			return f.Heads.Err()
		}
		if err := f.checkOrder(); err != nil || !f.Heads.Repeats(f.held.key()) {
			return err
		}
		f.later++ // a record that is folded does not count against the Limit
		if !f.step() {
			return f.ctx.Err()
		}
		value = f.combine(f.held.key(), f.held.accumulator(), f.Heads.Value())
	}
}

func (f *foldingMerger) Key() []byte   { return f.held.key() }
func (f *foldingMerger) Value() []byte { return f.held.value() }
