package exchange

import (
	"context"
	"fmt"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/row"
)

var errClosed = fmt.Errorf("exchange: %w", memory.ErrClosed)

// A source is the bytes of one output partition's rows.
type source interface {
	next() (data []byte, ok bool, err error)
	Close() error
}

// openRows is the Open of an output that the exchange holds itself.
func (e *Exchange) openRows(ctx context.Context, task *memory.Task, p int) (Rows, error) {
	if err := partition.Check(p, e.out.partitions()); err != nil {
		return nil, err
	}
	if err := e.enter(); err != nil {
		return nil, err
	}
	rows := &outputRows{exchange: e}
	defer func() {
		if rows.source == nil { // an error, or a panic in the input
			e.leave()
		}
	}()
	source, err := e.openSource(ctx, task, p)
	if err != nil {
		return nil, err
	}
	rows.source = source
	return rows, nil
}

// outputRows checks the bytes of a source, and keeps its exchange open.
type outputRows struct {
	exchange *Exchange
	source   source // nil once closed
	row      row.Row
	ended    bool
	err      error
}

func (r *outputRows) Next() bool {
	if r.ended {
		return false
	}
	data, ok, err := r.source.next()
	if r.row = (row.Row{}); ok {
		r.row, err = r.exchange.out.Schema.Parse(data)
	}
	r.ended, r.err = !ok || err != nil, err
	return !r.ended
}

func (r *outputRows) Row() row.Row { return r.row }
func (r *outputRows) Err() error   { return r.err }

func (r *outputRows) Close() error {
	if r.source == nil {
		return nil
	}
	defer r.exchange.leave()
	if !r.ended {
		r.err = errClosed
	}
	err := r.source.Close()
	r.source, r.row, r.ended = nil, row.Row{}, true
	return err
}
