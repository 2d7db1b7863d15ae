package extsorter

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/scratch"
)

// MaxRecordSize is the most that a key and a value can have together, whatever the options.
const MaxRecordSize = record.MaxSize

// Options configure an [UnsafeExternalSorter]. The zero value sorts keys as bytes.
type Options struct {
	// Name appears in the budget's snapshots, logs and errors.
	Name string
	// Order is the order of the output.
	Order insorter.Order
	// Prefix, with Order.Compare, gives Add the prefix of a key. It must agree with Compare.
	Prefix func(key []byte) uint64
	// MaxRecordSize is the most that a key and a value may have together, which
	// is under 1 GiB. The sorter reserves three times this. With 0, it reserves for
	// 64 KiB, and for more when a larger record comes and the budget allows.
	MaxRecordSize int
	// Scratch is where to spill. Nil means the system's temporary directory.
	Scratch scratch.Space
	// Codec compresses what is spilled.
	Codec codec.Codec
	// Compact lets runs take forms that are smaller than Spark's spill stream, where that pays:
	// no headers if records have one size, and otherwise keys without what each shares with
	// the one before.
	Compact bool
	// Workers is the number of cores to keep busy, the caller's included. 0 means
	// GOMAXPROCS. The sorter uses fewer if memory is short. Above 1,
	// Order.Compare runs concurrently.
	Workers int

	// Combine, if set, folds the values of records that the order finds equal
	// into one record, which has the first one's key. It must be associative, and
	// is applied in order of insertion: acc is the result so far, and value comes
	// after it. It may change acc or append to it, and returns the new result,
	// which the sorter copies. It must not keep its arguments or change the other
	// two. A result beyond MaxRecordSize fails the sort with [ErrRecordTooLarge].
	Combine func(key, acc, value []byte) []byte
	// Unique keeps only the first of the records that the order finds equal.
	Unique bool
	// Limit, if positive, ends the output after this many records. Nothing is
	// spilled if they fit in half of the memory.
	Limit int64

	// SpillAfter, if positive, spills each time this many records are in a batch.
	SpillAfter int
	// SegmentRecords and SegmentSize, if positive, bound the records and the bytes
	// that are spilled and checked as one unit, which has 16 KiB at most. A record
	// is never split.
	SegmentRecords, SegmentSize int

	// OnClose, if set, is called once a sorter that was made has given everything back, as it
	// does by itself at the end of its output. It suits closing a task that was made for it.
	OnClose func() error
}

// LeastMemory returns what a new sorter with these options reserves: its buffers and
// codec state, and a two-way merge of its largest records.
func (o Options) LeastMemory() int64 { return (&config{Options: o}).leastMemory() }

// resolve checks the fields, and fills in the defaults.
func (o *Options) resolve() (err error) {
	if err := o.validate(); err != nil {
		return fmt.Errorf("sorter options: %w", err)
	}
	o.Workers = cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	if o.Scratch == nil {
		o.Scratch, err = scratch.New(scratch.Options{})
	}
	return err
}

func (o *Options) validate() error {
	if err := o.Order.Validate(); err != nil {
		return err
	}
	if _, err := o.Codec.MarshalText(); err != nil {
		return err
	}
	for _, f := range []struct {
		name  string
		value int64
	}{
		{"MaxRecordSize", int64(o.MaxRecordSize)}, {"Workers", int64(o.Workers)}, {"Limit", o.Limit},
		{"SpillAfter", int64(o.SpillAfter)}, {"SegmentRecords", int64(o.SegmentRecords)}, {"SegmentSize", int64(o.SegmentSize)},
	} {
		if f.value < 0 {
			return fmt.Errorf("%s is %d, and must not be negative", f.name, f.value)
		}
	}
	switch {
	case o.MaxRecordSize > MaxRecordSize:
		return fmt.Errorf("MaxRecordSize is %d, and must be at most %d", o.MaxRecordSize, MaxRecordSize)
	case o.Unique && o.Combine != nil:
		return errors.New("set Unique or Combine, not both")
	case o.Prefix != nil && o.Order.Compare == nil:
		return errors.New("a Prefix is only for use with Compare")
	case (o.folds() || o.Limit > 0) && (o.Order.By == insorter.Unordered || o.Order.Nulls != insorter.NoNulls):
		return errors.New("for Combine, Unique or Limit, the Order must not be Unordered or have nulls")
	}
	return nil
}

func (o *Options) folds() bool { return o.Unique || o.Combine != nil }

// sizeLimit returns the most that a key and a value may have together.
func (o *Options) sizeLimit() int { return cmp.Or(o.MaxRecordSize, MaxRecordSize) }
