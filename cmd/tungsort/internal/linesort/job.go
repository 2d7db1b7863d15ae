// Package linesort sorts, merges and checks files of lines or of CSV records
// within one budget.
package linesort

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/compressed"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/csv"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

const (
	leastBudget = 1 << 20
	lineShare   = 5 // a line may take this fraction of the budget

	// A block is about a 128th of a worker's budget. The largest still fits a core's
	// cache, where a line is read from right after the kernel put it there.
	leastBlock, mostBlock = 16 << 10, 256 << 10
	// workerBlocks is the most that a worker holds: one to read into, one to
	// encode in, and its queue.
	workerBlocks = 2 + queueBlocks
	// workerBudget is the least that is worth a worker, whose runs are no larger.
	workerBudget = 4 << 20
	// writerMemory covers what a tungsort.Writer reserves.
	writerMemory = 64 << 10
)

// An order orders lines or CSV records in two ways that agree. Any goroutine may
// call it.
type order interface {
	// Compare returns the order of two records, as bytes.Compare does.
	Compare(a, b []byte) int
	// Encode turns a record into a key that sorts as it does, and a value. It
	// writes only into buf, and fails if that is too small or the record is bad.
	Encode(buf, record []byte) (key, value []byte, ok bool)
	// AppendLine appends the record that Encode made a key and value of.
	AppendLine(dst, key, value []byte) []byte
	// WholeLine reports whether a record is its own key.
	WholeLine() bool
	// Descending reports whether keys are to be sorted in descending order.
	Descending() bool
}

// Options describe a Job.
type Options struct {
	Inputs     []string // file names; "-" is Stdin
	Stdin      io.Reader
	Terminator byte
	Order      *keys.Order
	CSV        *csv.Table // if set, the inputs are CSV, and this takes the place of Order
	Stable     bool       // records that differ can be equal
	Unique     bool       // of equal records, keep the first
	Count      bool       // keep the first, after their number; it needs Stable, and not Unique
	Limit      *int64     // if set, the most records to write below the header

	HeaderPrefix  string // the lines that start each input and start so are header, above any others
	Header        int64  // records at the start of the input that stay on top
	HeaderPerFile bool   // every input starts with them; the first one's are kept

	Decompress bool              // read inputs as their extensions say
	Compress   compressed.Format // of the output

	Budget  int64 // raised if it is too small to work in
	Workers int   // at least 1
	Codec   codec.Codec
	Scratch scratch.Space

	// Progress, if set, is written a copy of every byte that is read, by any goroutine.
	Progress io.Writer
	// Warn is told of what looks like a mistake, but has a meaning.
	Warn func(message string)
}

// Stats say what a Job did.
type Stats struct {
	tungsort.Stats
	Budget int64
}

// A Job is one sort, merge or check. Its buffers and its sorter are consumers
// of one task, so the sorter has whatever the buffers do not need just then.
// It is for one goroutine.
type Job struct {
	ctx   context.Context // for the memory that is taken inside a Read
	opts  Options
	order order
	// These are the order's, at hand for every record.
	wholeLine, descending bool

	format  lines.Format
	workers int // that the budget allows
	header  header

	manager *memory.Manager
	task    *memory.Task
	buffers *memory.Consumer
	asked   int64      // the budget before it is raised
	raising sync.Mutex // guards budget and longest
	budget  int64
	longest int
	stashes atomic.Int64 // that are open
	coders  atomic.Int64 // bytes that decoders and the encoder are charged
	garbage atomic.Int64 // bytes of closed ones that the heap may still have

	records atomic.Int64
	stats   tungsort.Stats
}

// New returns a job, which the caller must close.
func New(ctx context.Context, opts Options) (*Job, error) {
	asked := max(opts.Budget, leastBudget)
	j := &Job{ctx: ctx, opts: opts, asked: asked, order: opts.Order, workers: int(max(min(asked/workerBudget, int64(opts.Workers)), 1))}
	j.format = lines.Format{
		Terminator:   opts.Terminator,
		Block:        1 << (bits.Len64(uint64(min(max(asked/128/int64(j.workers), leastBlock), mostBlock))) - 1),
		MaxLine:      int(min(asked/lineShare, lines.MaxLength)),
		Allocate:     func(size int) (*memory.Page, error) { return j.buffers.AllocatePage(ctx, size) },
		AllocateLong: func(size int) (*memory.Page, error) { return j.allocateLong(ctx, size) },
	}
	if opts.CSV != nil {
		j.order, j.format.Continues = opts.CSV, opts.CSV.Continues()
	}
	j.wholeLine, j.descending = j.order.WholeLine(), j.order.Descending()

	var err error
	if j.manager, err = memory.NewManager(memory.Options{Limit: asked}); err != nil {
		return nil, err
	}
	j.task = j.manager.NewTask("sort")
	if j.buffers, err = j.task.NewConsumer(ctx, memory.ConsumerOptions{Name: "line buffers"}); err != nil {
		return nil, errors.Join(err, j.task.Close(), j.manager.Close())
	}
	j.budget = asked
	if err := j.raiseBudget(ctx, j.format.Block); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

func (j *Job) sorterOptions() tungsort.Options {
	opts := tungsort.Options{
		Task:    j.task,
		Scratch: j.opts.Scratch,
		Workers: j.opts.Workers,
		Codec:   j.opts.Codec,
		Unique:  j.opts.Unique,
	}
	if j.opts.Count {
		opts.Combine = addCounts
	}
	if j.opts.Limit != nil {
		opts.Limit = max(*j.opts.Limit, 1) // to the library, 0 is no limit
	}
	return opts
}

// limit returns the most records that may be written below the header.
func (j *Job) limit() int64 {
	if j.opts.Limit == nil {
		return math.MaxInt64
	}
	return *j.opts.Limit
}

// raiseBudget makes the budget enough to sort records of the longest length so far, beside the
// coders. Those never take more than their share of what was asked for from the sort.
func (j *Job) raiseBudget(ctx context.Context, length int) error {
	j.raising.Lock()
	defer j.raising.Unlock()
	j.longest = max(j.longest, length)
	need := int64(j.workers)*int64(workerBlocks*j.format.Block+writerMemory) + j.stashes.Load()*j.stashOptions().LeastMemory()
	if j.longest > j.format.Block {
		need += j.format.PeakGrowth(j.longest)
	}
	opts := j.sorterOptions()
	atFirst := opts.LeastMemory()
	opts.MaxRecordSize = j.longest
	if j.opts.Count {
		opts.MaxRecordSize += countSize
	}
	need += max(atFirst, opts.LeastMemory())
	need = max(need, j.asked-j.asked/coderShare) + j.coders.Load()
	if need <= j.budget {
		return nil
	}
	j.budget = need
	return j.manager.SetLimit(ctx, need)
}

// allocateLong takes a page for a long line. A budget of a few MiB cannot hold
// both a sorter and a line of a fifth of it, and is raised when such a line comes.
func (j *Job) allocateLong(ctx context.Context, size int) (*memory.Page, error) {
	// The extra quarter is for a line that is held beside its encoding.
	if err := j.raiseBudget(ctx, min(size+size/4, j.format.MaxLine)); err != nil {
		return nil, err
	}
	return j.buffers.AllocatePage(ctx, size)
}

// newLineBuffer returns a buffer that can hold any record and its terminator.
func newLineBuffer(format *lines.Format) (*lines.Buffer, error) {
	return format.NewBuffer(format.MaxLine + 1)
}

// Stats returns the job's figures so far.
func (j *Job) Stats() Stats {
	stats := Stats{Stats: j.stats, Budget: j.budget}
	stats.Records, stats.PeakMemory = j.records.Load(), j.manager.Snapshot().Peak
	return stats
}

// Close frees the job's memory.
func (j *Job) Close() error {
	return errors.Join(j.header.stash.close(), j.buffers.Close(), j.task.Close(), j.manager.Close())
}

// writeLines gives write a writer to sink, and flushes it afterwards.
func (j *Job) writeLines(sink io.Writer, write func(*lines.Writer) error) error {
	w, err := j.format.NewWriter(sink, j.opts.Workers > 1)
	if err != nil {
		return err
	}
	err = write(w)
	return cmp.Or(w.Close(), err)
}
