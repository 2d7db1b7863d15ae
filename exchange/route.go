package exchange

import (
	"context"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/row"
)

// A router is the body of a map task. It reads an input partition, and writes each
// row to its output partition: the same one on every attempt.
type router func(ctx context.Context, task *memory.Task, input int, write writeFunc) error

type writeFunc func(partition int, data []byte) error

func (e *Exchange) router(ctx context.Context) (router, error) {
	switch p := e.out.Partitioning; p.Kind {
	case partition.RoundRobin:
		return e.deal, nil
	case partition.Hash:
		hash, err := partition.NewSQLHash(p.Partitions, e.in.Schema, p.Columns...)
		return e.routeBy(hash, nil), err
	case partition.Range:
		keys, err := row.NewKeyEncoder(e.in.Schema, p.Orders...)
		if err != nil {
			return nil, err
		}
		ranges, err := e.sampleRanges(ctx, keys, p.Partitions)
		return e.routeBy(ranges, keys), err
	default:
		return e.routeBy(partition.NewSingle(), nil), nil
	}
}

// routeBy asks a partitioner about each row's key, or with no encoder about the row.
func (e *Exchange) routeBy(partitioner partition.Partitioner, keys *row.KeyEncoder) router {
	return func(ctx context.Context, task *memory.Task, input int, write writeFunc) (err error) {
		if keys != nil {
			var mem *memory.Consumer
			if mem, err = charge(ctx, task, "range key", e.opts.keyMemory()); err != nil {
				return err
			}
			defer closeInto(&err, mem)
		}
		var key []byte
		return e.in.each(ctx, task, input, func(r row.Row) error {
			if err := e.opts.checkSize(r); err != nil {
				return err
			}
			if keys != nil {
				key = keys.Append(key[:0], r)
			} else {
				key = r.Data()
			}
			p, err := partitioner.Partition(key)
			if err != nil {
				return err
			}
			return write(p, r.Data())
		})
	}
}

// deal is the round-robin router. It sorts the rows first, so that where each goes
// does not depend on the order in which they came.
func (e *Exchange) deal(ctx context.Context, task *memory.Task, input int, write writeFunc) (err error) {
	dealer, err := partition.NewRoundRobin(e.out.partitions(), input)
	if err != nil {
		return err
	}
	mem, err := charge(ctx, task, "round-robin", e.opts.keyMemory()) // the dealer's last row
	if err != nil {
		return err
	}
	defer closeInto(&err, mem)
	s, err := tungsort.New(ctx, e.opts.sorterOptions(task))
	if err != nil {
		return err
	}
	defer closeInto(&err, s)
	if err := e.in.each(ctx, task, input, func(r row.Row) error { return s.Add(r.Data(), nil) }); err != nil {
		return err
	}
	it, err := s.Sorted()
	if err != nil {
		return err
	}
	for it.Next() {
		p, err := dealer.Partition(it.Key())
		if err != nil {
			return err
		}
		if err := write(p, it.Key()); err != nil {
			return err
		}
	}
	return it.Err()
}
