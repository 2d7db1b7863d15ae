package arrowsort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/compute/exec"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort/internal/rows"
)

// A Key is a column to sort by. Nulls come first unless NullsLast, in either direction.
// If no column has the name in Column, it is the path of a struct's field, such as
// "address.city", which is null wherever the struct is.
//
// The column may hold booleans, integers, floats, decimals, dates, times, timestamps,
// durations, strings or binaries, or structs, lists and maps of those. Strings compare as
// bytes, dictionaries and runs by their values, and extension types by their storage. -0
// equals 0, and NaN is above +Inf. Structs and lists compare part by part, as in DuckDB:
// a null inside one is greater than any value, whatever NullsLast says.
type Key struct {
	Column                string
	Descending, NullsLast bool
}

// A Sorter is a stable sort of record batches that several goroutines fill and read.
// Any goroutine may call it.
type Sorter struct {
	ctx     context.Context
	schema  *arrow.Schema
	layout  *rows.Layout
	budget  *budget
	inner   *tungsort.Sorter
	limited bool // the options have a Limit
	workers int

	dictionaries dictionaryAccount
	settled      struct {
		once   sync.Once
		totals rows.Totals
		err    error
	}

	// open is held for reading while a writer or reader works, and for writing by Close.
	open   sync.RWMutex
	closed bool

	mu     sync.Mutex
	counts rows.Counts // of the writers that have closed
	err    error       // from an Add that may have taken part of a batch
}

// New returns an empty sorter for batches of a schema. Once ctx is done, the sorter
// fails with its error.
//
// The options mean what they do for a [tungsort.Sorter], with rows for records, but
// those that would be handed encoded keys are refused: Compare, Prefix and Combine. With
// a budget of the sorter's own and no MaxRecordSize, a row may take an eighth of it.
func New(ctx context.Context, schema *arrow.Schema, keys []Key, opts tungsort.Options) (*Sorter, error) {
	if opts.Compare != nil || opts.Prefix != nil || opts.Combine != nil {
		return nil, errors.New("arrowsort takes no Compare, Prefix or Combine")
	}
	if len(keys) == 0 {
		return nil, errors.New("a sort needs at least one key")
	}
	order := make([]rows.Key, len(keys))
	for i, key := range keys {
		order[i] = rows.Key{Name: key.Column, Descending: key.Descending != opts.Descending, NullsLast: key.NullsLast != opts.Descending}
	}
	s := &Sorter{ctx: ctx, schema: schema, limited: opts.Limit > 0, workers: cmp.Or(opts.Workers, runtime.GOMAXPROCS(0))}
	records := rows.Bundles
	if s.limited || opts.Unique || opts.MaxRecordSize > 0 {
		records = rows.SingleRows
	}
	var err error
	s.layout, err = rows.NewLayout(schema, order, records, rows.Memory{
		Allocator: exec.GetAllocator(ctx), Dictionaries: &s.dictionaries, Unions: &unionAccount{whole: &s.dictionaries},
	})
	if err != nil {
		return nil, err
	}
	least := max(int64(s.layout.EncoderMemory()), outputPlan{workers: 1, perTurn: 1, batchCost: leastBatch, largest: leastBatch}.memory(s.layout))
	if s.budget, err = openBudget(ctx, opts, least); err != nil {
		return nil, err
	}
	opts.MemoryLimit, opts.Manager, opts.Task, opts.Descending = 0, nil, s.budget.task, false
	if s.inner, err = tungsort.New(ctx, opts); err != nil {
		return nil, errors.Join(err, s.budget.close())
	}
	s.dictionaries.open(ctx, s.budget, opts.LeastMemory(), least)
	return s, nil
}

// endInput settles the output's dictionaries, once all writers have closed, and says what the
// decoders will meet.
func (s *Sorter) endInput() (rows.Totals, error) {
	s.settled.once.Do(func() { s.settled.totals, s.settled.err = s.settle() })
	return s.settled.totals, s.settled.err
}

// settle is the work of endInput.
func (s *Sorter) settle() (totals rows.Totals, err error) {
	counts, err := s.outcome()
	if err != nil {
		return totals, err
	}
	err = catch("uniting dictionaries, which may be malformed", func() (err error) {
		totals, err = s.layout.EndInput(counts)
		return err
	})
	if err == nil && totals.Largest > largestCost {
		err = fmt.Errorf("%w: a row takes %d bytes with its dictionaries' values", tungsort.ErrRecordTooLarge, totals.Largest)
	}
	return totals, err
}

// share returns what the dictionaries leave of the budget.
func (s *Sorter) share() int64 { return s.budget.share - s.dictionaries.balance() }

// whileOpen calls f, unless the sorter is closed or cancelled, and holds off Close meanwhile.
func (s *Sorter) whileOpen(f func() error) error {
	s.open.RLock()
	defer s.open.RUnlock()
	if s.closed {
		return fmt.Errorf("the sorter is %w", tungsort.ErrClosed)
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	return f()
}

// Stats returns the sorter's counts, with rows for records. Its peak memory leaves out the
// batches and buffers on the Arrow side, which the budget shows as a consumer of their own.
func (s *Sorter) Stats() tungsort.Stats {
	stats := s.inner.Stats()
	in, out := s.layout.Bundled()
	stats.Records += in
	stats.RecordsRead += out
	return stats
}

// Close gives back all memory and disk space. Batches that were read stay valid. It is
// safe to call twice, and after any failure.
func (s *Sorter) Close() error {
	s.open.Lock()
	defer s.open.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	s.layout.Release()
	return errors.Join(s.inner.Close(), s.budget.close())
}

// record notes what a writer has added, or how it failed.
func (s *Sorter) record(counts rows.Counts, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts = s.counts.Plus(counts)
	if s.err == nil {
		s.err = err
	}
}

// outcome returns what has been recorded.
func (s *Sorter) outcome() (rows.Counts, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts, s.err
}

// catch calls f, and returns a panic in it as an error. Arrow's arrays are not checked
// when they are made, and a worker's panic would end the program.
func catch(doing string, f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic while %s: %v", doing, v)
		}
	}()
	return f()
}
