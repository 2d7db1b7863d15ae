package exchange

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tungsort/tungsort/join"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/row"
)

// A joinPlan brings the rows of two tables that may match into the same partitions.
//
// It leaves out what cannot reach the output. A side is preserved if its rows with no
// match are in the output, as a left join's left side is. Of any other side, the plan
// drops the rows with a null key, and those of a partition in which the other side has
// no key. If the other side has no key at all, it does not read this one.
type joinPlan struct {
	opts   Options
	lease  *memory.Lease
	on     On
	sides  [2]*joinSide // left and right
	schema *row.Schema  // of the output, if that is a table
}

// A joinSide is one input, and the exchange that moves it if it has to move.
type joinSide struct {
	*Exchange
	other     *joinSide
	keys      *row.KeyEncoder
	preserved bool
	// keyless is set once it is known that no row has a key with no null in it.
	keyless bool
	// keyed has a bit for each partition that has such a row. It is nil unless the side
	// moves, and is complete once moved is set.
	keyed []atomic.Uint64
	moved bool
	// prunes is set if the router drops rows by the other side's keyed.
	prunes bool
}

func newJoinPlan(left, right Table, on On, opts Options) (_ *joinPlan, err error) {
	if err := errors.Join(left.validate(), right.validate()); err != nil {
		return nil, err
	}
	if err := on.validate(left.Schema, right.Schema); err != nil {
		return nil, fmt.Errorf("exchange: %w", err)
	}
	on.Left, on.Right = slices.Clone(on.Left), slices.Clone(on.Right)
	l := &joinSide{preserved: on.Type == join.Left || on.Type == join.Full || on.Type == join.Anti}
	r := &joinSide{preserved: on.Type == join.Right || on.Type == join.Full}
	l.other, r.other = r, l
	if l.keys, err = keyEncoder(left.Schema, on.Left); err != nil {
		return nil, err
	}
	if r.keys, err = keyEncoder(right.Schema, on.Right); err != nil {
		return nil, err
	}
	if opts.Partitions == 0 {
		opts.Partitions = keptPartitions(left.Partitioning, right.Partitioning, &on)
	}
	plan := &joinPlan{opts: opts, on: on, sides: [2]*joinSide{l, r}}
	if plan.lease, err = plan.opts.resolve(); err != nil {
		return nil, err
	}
	l.Exchange = &Exchange{opts: plan.opts, task: plan.lease.Task, in: left, out: left}
	r.Exchange = &Exchange{opts: plan.opts, task: plan.lease.Task, in: right, out: right}
	return plan, nil
}

func keyEncoder(schema *row.Schema, columns []int) (*row.KeyEncoder, error) {
	orders := make([]row.SortOrder, len(columns))
	for i, c := range columns {
		orders[i] = row.Asc(c)
	}
	return row.NewKeyEncoder(schema, orders...)
}

func hashedOn(columns []int, partitions int) partition.Distribution {
	return partition.Distribution{Kind: partition.HashClustered, Columns: columns, Partitions: partitions}
}

// keptPartitions returns a number of partitions that spares a side its exchange, or
// 0. It does not gather a table into one partition to match a Single.
func keptPartitions(left, right partition.Partitioning, on *On) int {
	if left.Kind == partition.Single && right.Kind == partition.Single {
		return 1
	}
	kept := func(p partition.Partitioning, columns []int) int {
		if p.Kind == partition.Hash && p.Satisfies(hashedOn(columns, 0)) {
			return p.Partitions
		}
		return 0
	}
	return max(kept(left, on.Left), kept(right, on.Right))
}

// move checks the budget, and runs the map stages. A task that reads the join will
// reserve extra bytes besides taskMemory.
func (j *joinPlan) move(ctx context.Context, extra int64) error {
	var held, mapTask int64
	for i, columns := range [2][]int{j.on.Left, j.on.Right} {
		s := j.sides[i]
		if err := s.plan(ctx, columns); err != nil {
			return err
		}
		if s.moves() {
			held, mapTask = held+s.shuffled.heldMemory()+s.keyedMemory(), max(mapTask, s.shuffled.mapMemory())
		}
	}
	if err := j.opts.checkBudget(ctx, held+max(mapTask, j.taskMemory()+extra)); err != nil {
		return err
	}

	// What the first side turns out to hold can prune the second. So a preserved side
	// goes first, since nothing prunes it, or else the one that looks smaller.
	first, second := j.sides[0], j.sides[1]
	if !first.preserved && (second.preserved || second.in.partitions() < first.in.partitions()) {
		first, second = second, first
	}
	if !first.preserved {
		if err := second.peek(ctx); err != nil {
			return err
		}
	}
	if err := first.move(ctx); err != nil {
		return err
	}
	if !first.moves() && !second.preserved && !second.keyless {
		if err := first.peek(ctx); err != nil {
			return err
		}
	}
	return second.move(ctx)
}

// plan gives the side a shuffle, unless it is hashed on its columns already.
func (s *joinSide) plan(ctx context.Context, columns []int) (err error) {
	need := hashedOn(columns, s.opts.Partitions)
	if s.in.Partitioning.Satisfies(need) {
		return nil
	}
	if err := s.Exchange.plan(ctx, need); err != nil {
		return err
	}
	hash, err := partition.NewSQLHash(s.opts.Partitions, s.in.Schema, columns...)
	s.shuffled.router.route = func(ctx context.Context, task *memory.Task, input int, write writeFunc) error {
		return s.route(ctx, task, input, hash, write)
	}
	if s.preserved {
		s.shuffled.router.memory += s.opts.dealerMemory()
	}
	return err
}

func (s *joinSide) moves() bool { return s.shuffled != nil }

func (s *joinSide) keyedMemory() int64 { return int64(s.opts.Partitions+63) / 64 * 8 }

// hasKeys reports whether a partition may have a row whose key has no null.
func (s *joinSide) hasKeys(p int) bool {
	return !s.keyless && (!s.moved || s.keyed[p/64].Load()>>(p%64)&1 != 0)
}

// needed reports whether the side's rows in a partition may reach the output.
func (s *joinSide) needed(p int) bool { return s.preserved || s.hasKeys(p) && s.other.hasKeys(p) }

// errFound ends a peek.
var errFound = errors.New("found a key")

// peek reads the input as far as its first key with no null, to learn if it has one.
func (s *joinSide) peek(ctx context.Context) error {
	return stage{name: "peek", partitions: 1, least: s.in.LeastMemory, task: func(ctx context.Context, a *attempt) error {
		for p := range s.in.partitions() {
			err := s.in.each(ctx, a.task, p, func(r row.Row) error {
				if s.keys.HasNull(r) {
					return nil
				}
				return errFound
			})
			if errors.Is(err, errFound) {
				return nil
			} else if err != nil {
				return err
			}
		}
		s.keyless = true
		return nil
	}}.run(ctx, &s.opts)
}

// move runs the side's map stage, if it has one and its rows may reach the output.
func (s *joinSide) move(ctx context.Context) (err error) {
	if !s.moves() || !s.preserved && (s.keyless || s.other.keyless) {
		return nil
	}
	if s.held, err = charge(ctx, s.task, "partitions with keys", s.keyedMemory()); err != nil {
		return err
	}
	s.keyed = make([]atomic.Uint64, s.keyedMemory()/8)
	s.prunes = s.other.moved && !s.preserved
	if err := s.write(ctx); err != nil {
		return err
	}
	s.moved, s.keyless = true, true
	for i := range s.keyed {
		s.keyless = s.keyless && s.keyed[i].Load() == 0
	}
	return nil
}

// route is the side's router. Null keys would all hash to one partition. They match
// nothing, so those that must be kept are dealt over all partitions.
func (s *joinSide) route(ctx context.Context, task *memory.Task, input int, hash partition.Partitioner, write writeFunc) (err error) {
	nulls := &dealer{ctx: ctx, task: task, opts: &s.opts}
	defer closeInto(&err, nulls)
	err = s.eachRow(ctx, task, input, func(r row.Row) error {
		switch null := s.keys.HasNull(r); {
		case null && s.preserved:
			return nulls.add(r)
		case null:
			return nil
		}
		p, err := hash.Partition(r.Data())
		if err != nil || s.prunes && !s.other.hasKeys(p) {
			return err
		}
		if word, bit := &s.keyed[p/64], uint64(1)<<(p%64); word.Load()&bit == 0 {
			word.Or(bit)
		}
		return write(p, r.Data())
	})
	if err != nil {
		return err
	}
	return nulls.deal(s.opts.Partitions, input, write)
}

// Close frees the map outputs, and any budget that the plan made.
func (j *joinPlan) Close() error {
	return errors.Join(j.sides[0].Close(), j.sides[1].Close(), j.lease.Close())
}
