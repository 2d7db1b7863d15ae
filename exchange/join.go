package exchange

import (
	"context"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/join"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/row"
)

// On says how two tables are joined: a left and a right row match if the columns
// listed are equal, pair by pair, and none is null. As in Spark, -0.0 equals 0.0 and
// NaN equals NaN.
type On struct {
	Type        join.Type
	Left, Right []int
}

// Join joins two tables. It exchanges each side that is not already hashed on its
// columns into as many partitions as the other. Then it calls result for each
// partition, as [Exchange.Run] does, with the join of the two sides' sorted rows.
//
// If opts.Partitions is 0, a side that is hashed on its columns sets the number.
func Join(ctx context.Context, left, right Table, on On, opts Options,
	result func(ctx context.Context, task *memory.Task, partition int, rows *Joined) error,
) (err error) {
	if err := errors.Join(left.validate(), right.validate()); err != nil {
		return err
	}
	if err := on.validate(left.Schema, right.Schema); err != nil {
		return fmt.Errorf("exchange: %w", err)
	}
	sides := [2]joinSide{{left, on.Left}, {right, on.Right}}
	if opts.Partitions == 0 {
		opts.Partitions = keptPartitions(sides)
	}
	ownsManager, err := opts.resolve()
	if err != nil {
		return err
	}
	if ownsManager {
		defer closeInto(&err, opts.Manager)
	}
	for i, side := range sides {
		var e *Exchange
		if e, err = New(ctx, side.table, side.need(opts.Partitions), opts); err != nil {
			return err
		}
		defer closeInto(&err, e)
		sides[i].table = e.Output()
	}

	reserve := 2*opts.sorterOptions(nil).LeastMemory() +
		max(opts.shuffleMemory()+opts.keyMemory(), opts.joinOptions(nil, on.Type).LeastMemory())
	return stage{"join", opts.Partitions, reserve, func(ctx context.Context, task *memory.Task, p int) (err error) {
		var sorted [2]*tungsort.Iterator
		for i, side := range sides {
			var s *tungsort.Sorter
			if s, err = tungsort.New(ctx, opts.sorterOptions(task)); err != nil {
				return err
			}
			defer closeInto(&err, s)
			if err = side.fill(ctx, task, p, s, &opts); err != nil {
				return err
			}
			if sorted[i], err = s.Sorted(); err != nil {
				return err
			}
		}
		rows := &Joined{left: left.Schema, right: right.Schema}
		if rows.inner, err = join.New(ctx, sorted[0], sorted[1], opts.joinOptions(task, on.Type)); err != nil {
			return err
		}
		defer closeInto(&err, rows.inner)
		if err := result(ctx, task, p, rows); err != nil {
			return err
		}
		return rows.Err()
	}}.run(ctx, &opts)
}

func (on *On) validate(left, right *row.Schema) error {
	switch {
	case on.Type > join.Anti:
		return fmt.Errorf("%v is not a type of join", on.Type)
	case len(on.Left) == 0 || len(on.Left) != len(on.Right):
		return fmt.Errorf("a join on %d left and %d right columns: it needs as many of each, and at least 1", len(on.Left), len(on.Right))
	}
	for i, l := range on.Left {
		switch r := on.Right[i]; {
		case l < 0 || l >= left.Len():
			return fmt.Errorf("the left table has no column %d", l)
		case r < 0 || r >= right.Len():
			return fmt.Errorf("the right table has no column %d", r)
		case left.Type(l) != right.Type(r):
			return fmt.Errorf("left column %d is %v, but right column %d is %v", l, left.Type(l), r, right.Type(r))
		}
	}
	return nil
}

// A join key's first byte says whether a column of it is null.
const (
	nullKey byte = iota
	wholeKey
)

func (o *Options) joinOptions(task *memory.Task, t join.Type) join.Options {
	return join.Options{
		Type: t, IsNull: func(key []byte) bool { return key[0] == nullKey },
		Task: task, MaxRecordSize: o.MaxRecordSize, Scratch: o.Scratch, Codec: o.Codec,
	}
}

type joinSide struct {
	table   Table
	columns []int
}

func (s joinSide) need(partitions int) partition.Distribution {
	return partition.Distribution{Kind: partition.HashClustered, Columns: s.columns, Partitions: partitions}
}

// keptPartitions returns a number of partitions that spares a side its exchange, or
// 0. It does not gather a table into one partition to match a Single.
func keptPartitions(sides [2]joinSide) (n int) {
	if sides[0].table.Partitioning.Kind == partition.Single && sides[1].table.Partitioning.Kind == partition.Single {
		return 1
	}
	for _, s := range sides {
		if p := s.table.Partitioning; p.Kind == partition.Hash && p.Satisfies(s.need(0)) {
			n = max(n, p.Partitions)
		}
	}
	return n
}

// fill adds the rows of a partition to a sorter, under their join keys.
func (s joinSide) fill(ctx context.Context, task *memory.Task, p int, sorter *tungsort.Sorter, opts *Options) (err error) {
	orders := make([]row.SortOrder, len(s.columns))
	for i, c := range s.columns {
		orders[i] = row.Asc(c)
	}
	keys, err := row.NewKeyEncoder(s.table.Schema, orders...)
	if err != nil {
		return err
	}
	mem, err := charge(ctx, task, "join key", opts.keyMemory())
	if err != nil {
		return err
	}
	defer closeInto(&err, mem)
	var key []byte
	return s.table.each(ctx, task, p, func(r row.Row) error {
		if err := opts.checkSize(r); err != nil {
			return err
		}
		if key = keys.Append(append(key[:0], wholeKey), r); keys.HasNull(r) {
			key[0] = nullKey
		}
		return sorter.Add(key, r.Data())
	})
}

// Joined reads one partition of a [Join]: first the rows with a null in their key,
// and then the rest in key order. It belongs to the call that it is given to. Its
// rows are read-only, and last until the next Next.
type Joined struct {
	inner       *join.Iterator
	left, right *row.Schema
}

// Next moves to the next result. It returns false at the end, or after an error.
func (j *Joined) Next() bool { return j.inner.Next() }

// Left returns the left row, and false if there is none.
func (j *Joined) Left() (row.Row, bool) {
	data, ok := j.inner.Left()
	return asRow(j.left, data, ok)
}

// Right returns the right row, and false if there is none, as there never is in a
// semi or anti join.
func (j *Joined) Right() (row.Row, bool) {
	data, ok := j.inner.Right()
	return asRow(j.right, data, ok)
}

// Err returns the error that ended the iteration, if one did.
func (j *Joined) Err() error { return j.inner.Err() }

func asRow(schema *row.Schema, data []byte, ok bool) (row.Row, bool) {
	if !ok {
		return row.Row{}, false
	}
	r, _ := schema.Parse(data) // a row of the schema when it was sorted, and checksummed since
	return r, true
}
