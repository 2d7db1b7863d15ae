package row

import (
	"context"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/extsorter"
)

// A Result is a [tungsort.Result] of rows.
type Result struct {
	inner  *extsorter.Result
	schema *Schema
}

// A Range is a part of a [Result], from its Split. The zero Range is everything.
type Range struct{ part extsorter.Range }

// Split is [tungsort.Result.Split].
func (r *Result) Split(n int) ([]Range, error) {
	parts, err := r.inner.Split(n)
	if err != nil {
		return nil, err
	}
	ranges := make([]Range, len(parts))
	for i, part := range parts {
		ranges[i].part = part
	}
	return ranges, nil
}

// Read is [tungsort.Result.Read].
func (r *Result) Read(rows Range) (*Iterator, error) {
	it, err := r.inner.Read(context.Background(), rows.part)
	if err != nil {
		return nil, err
	}
	return &Iterator{schema: r.schema, inner: it}, nil
}

// Stats is [Sorter.Stats].
func (r *Result) Stats() tungsort.Stats { return r.inner.Stats() }

// Close is [tungsort.Result.Close].
func (r *Result) Close() error { return r.inner.Close() }
