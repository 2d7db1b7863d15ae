package tungsort

import (
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/setup"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

// Options configure a [Sorter]. The zero value works.
type Options struct {
	// MemoryLimit is a budget of the sorter's own, in bytes. 0 means 64 MiB. The
	// least is 1 MiB; a codec's state raises that, and New names the least that
	// would do. Beside Manager it is a cap on the sorter's part of that budget,
	// with the same least, and 0 means no cap.
	MemoryLimit int64
	// Manager is a shared budget, in which the sorter is a task of its own.
	Manager *memory.Manager
	// Task is a task of a shared budget, which the sorter joins. To wait for memory
	// rather than be refused, get it from [memory.Manager.Admit]. With Task, set
	// neither MemoryLimit nor Manager.
	Task *memory.Task
	// Name appears in the budget's snapshots, logs and errors.
	Name string
	// MaxRecordSize is the most that a key and a value may have together, which
	// is under 1 GiB. The sorter reserves three times this, so every such record is
	// sure to fit. With 0, it reserves for 64 KiB, and raises its reservation when a
	// larger record comes. Only one that the budget cannot cover is then refused.
	MaxRecordSize int

	// TempDirs are where to spill, in turn. None means os.TempDir.
	TempDirs []string
	// Scratch replaces TempDirs, for a quota or for storage of the caller's own.
	Scratch scratch.Space
	// Codec compresses what is spilled. It pays when the disk is the limit.
	Codec codec.Codec
	// Workers is the number of cores to keep busy, the caller's included. 0 means
	// GOMAXPROCS. The sorter uses fewer if memory is short.
	Workers int

	// Descending reverses the order. Equal keys still keep the order of Add.
	Descending bool
	// Compare replaces bytes.Compare, at several times the cost. It must not change
	// or keep its arguments. With more than one worker it runs concurrently, and on a
	// shared budget on any goroutine; its panic is raised in a call to the sorter.
	// Like Combine, it must not call into anything that uses the same budget. To fail
	// the sort, cancel its context with a cause: the sorter's error carries that.
	Compare func(a, b []byte) int
	// Prefix, with Compare, makes the sort nearly as fast as one of bytes. It maps a key
	// to a number that agrees with Compare: of two keys with different numbers, the one
	// with the lesser comes first. Compare is then called only where the numbers are equal.
	Prefix func(key []byte) uint64

	// Combine, if set, folds the values of equal keys into one record, which has
	// the first one's key. It must be associative, and is applied in the order of
	// Add: acc is the result so far, and value comes after it. It may change acc
	// or append to it, and returns the new result, which the sorter copies. It must
	// not keep its arguments or change the other two. A result beyond MaxRecordSize
	// fails the sort with [ErrRecordTooLarge]. It runs only inside calls to the sorter
	// and its iterator, until NewWriter or Finish is used: from then on, concurrently.
	Combine func(key, acc, value []byte) []byte
	// Unique keeps only the first record of each key.
	Unique bool
	// Limit, if positive, ends the output after this many records. Nothing is
	// spilled if they fit in half of the budget.
	Limit int64
}

// LeastMemory returns what a new sorter with these options reserves of its budget.
func (o Options) LeastMemory() int64 { return o.setup().LeastMemory() }

func (o *Options) setup() setup.Options {
	order := insorter.Order{Descending: o.Descending, Compare: o.Compare}
	if o.Compare != nil {
		order.By = insorter.ByComparator
	}
	return setup.Options{
		MemoryLimit: o.MemoryLimit, Manager: o.Manager, Task: o.Task, TempDirs: o.TempDirs,
		Options: extsorter.Options{
			Name: o.Name, Order: order, MaxRecordSize: o.MaxRecordSize, Scratch: o.Scratch, Codec: o.Codec, Workers: o.Workers,
			Combine: o.Combine, Unique: o.Unique, Limit: o.Limit, Prefix: o.Prefix, Compact: true,
		},
	}
}
