// Package job describes one piece of work, as the harness hands it to a contender.
package job

import "github.com/tungsort/tungsort/bench/internal/data"

// Kind is what a job does with its data.
type Kind string

// The kinds of job.
const (
	Pairs   Kind = "pairs"   // sort (prefix, pointer) pairs in place
	Packed  Kind = "packed"  // sort packed pointers by partition
	Records Kind = "records" // copy records into a sorter and read them out in order
	Batches Kind = "batches" // the same, with a new sorter for every BatchSize records
	Lines   Kind = "lines"   // sort a file of lines into another
	Shuffle Kind = "shuffle" // run one map task, up to its committed files

	Pipeline Kind = "lines through a script" // run a shell's script that has the command in it
)

// BatchSize is the number of records in each sort of a Batches job.
const BatchSize = 100

// MaxRehearsal bounds the records in a contender's untimed rehearsal. So many standard ones spill at 128 MiB.
const MaxRehearsal = 2_000_000

// A Job is the same for every contender in a case.
type Job struct {
	Kind       Kind
	Data       data.Set
	Budget     int64  `json:",omitempty"` // bytes
	Codec      string `json:",omitempty"` // for spills and map outputs; empty is none
	Partitions int    `json:",omitempty"`
	Workers    int    `json:",omitempty"` // also GOMAXPROCS, if it is above the cores; 0 is one for each core
	Writers    int    `json:",omitempty"` // goroutines that add records, and then as many that read ranges; 0 is one plain caller
	Script     string `json:",omitempty"` // the name of a Pipeline's
	Columns    bool   `json:",omitempty"` // the input is a data.Table, as a database's would be
	Available  int64  `json:",omitempty"` // bytes of the machine's memory that are left to it; 0 is all
	Extras
}

// PerWorker as a job's Writers means one for each worker.
const PerWorker = -1

// Extras are what a Records job asks of the sorter beyond a plain sort.
type Extras struct {
	Fold    bool    `json:",omitempty"` // add up the words of the values of each key
	Limit   int     `json:",omitempty"` // keep only the first so many
	Compare Compare `json:",omitempty"`
	Scratch Scratch `json:",omitempty"`
}

// Compare names a way to give the sorter its order. Each comes to byte order.
type Compare string

// The comparators.
const (
	Comparator         Compare = "a comparator"
	PrefixedComparator Compare = "a comparator with a prefix"
	SleepingComparator Compare = "a comparator that sleeps 4 ms once in 4,000 calls"
)

// Scratch names a scratch space other than the plain disk.
type Scratch string

// The scratch spaces.
const (
	Encrypted       Scratch = "encrypted scratch space"
	SleepingScratch Scratch = "scratch space that sleeps 1 ms for each 64 KiB"
)

// Runs is how many timed runs a process takes its median of. Work that lasts milliseconds gets several.
func (j Job) Runs() int {
	fewKept := j.Limit > 0 && j.Limit <= 1000
	fewGroups := j.Fold && (j.Data.Keys == data.FewGroups || j.Data.Keys == data.SomeGroups)
	switch {
	case fewKept || fewGroups:
		return 5
	case j.Kind == Pairs || j.Kind == Packed:
		return 3
	}
	return 1
}

// A Trial is a job with what one process needs to do it.
type Trial struct {
	Job
	Input   string // the data set's file; empty for the standard workload
	Output  string // where sorted lines go
	TempDir string // empty at the start, removed afterwards
	WarmUp  bool   // do the whole job once before the timing
	Profile string // where to write a CPU profile of the timed runs, if anywhere
}
