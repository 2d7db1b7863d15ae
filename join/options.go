package join

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/scratch"
)

// Type says which records a join returns.
type Type uint8

// The types of join.
const (
	Inner Type = iota // each pair of records with equal keys
	Left              // the pairs, and left records with no match
	Right             // the pairs, and right records with no match
	Full              // the pairs, and records of either side with no match
	Semi              // left records with a match, once each
	Anti              // left records with no match, as SQL's NOT EXISTS
)

// String returns the type's name in lower case, such as "inner".
func (t Type) String() string {
	if t > Anti {
		return "Type(" + strconv.Itoa(int(t)) + ")"
	}
	return [...]string{"inner", "left", "right", "full", "semi", "anti"}[t]
}

func (t Type) pairs() bool      { return t != Semi && t != Anti }
func (t Type) keepsLeft() bool  { return t == Left || t == Full || t == Anti }
func (t Type) keepsRight() bool { return t == Right || t == Full }

// Options configure a join. The zero value is an inner join of keys that are
// ordered as bytes and never null.
type Options struct {
	Type Type
	// Compare is the order that both sides are in. Nil means bytes.Compare.
	Compare func(a, b []byte) int
	// IsNull, if set, picks out the keys that match nothing, not even themselves.
	// They must be in order like any other. Keys that compare equal must get the
	// same answer. Neither function may change or keep its arguments.
	IsNull func(key []byte) bool

	// Task is the task of a shared budget that the join is charged to. Nil means a
	// budget of its own, of LeastMemory and 16 MiB.
	Task *memory.Task
	// MaxRecordSize is the most that any key, or a right value that finds a match,
	// may have. It is under 1 GiB, and 0 means 64 KiB.
	MaxRecordSize int
	// Scratch is where a key's matches spill. Nil means the system's temporary
	// directory.
	Scratch scratch.Space
	// Codec compresses what is spilled.
	Codec codec.Codec
}

const (
	defaultMaxRecordSize = 64 << 10
	// ownMemory is what a budget of the join's own has for a key's matches.
	ownMemory = 16 << 20
)

// LeastMemory returns what a join with these options reserves of its budget: five
// times MaxRecordSize and some buffers, or twice for Semi and Anti.
func (o Options) LeastMemory() int64 {
	if !o.Type.pairs() {
		return o.bufferMemory()
	}
	return o.bufferMemory() + o.sorterOptions().LeastMemory()
}

// bufferMemory is the size of the page that holds each side's last key, and the
// head of a group.
func (o *Options) bufferMemory() int64 {
	size := 2 * o.maxRecordSize()
	if o.Type.pairs() {
		size += headSize
	}
	return int64(page.Round(size))
}

func (o *Options) maxRecordSize() int { return cmp.Or(o.MaxRecordSize, defaultMaxRecordSize) }

func (o *Options) sorterOptions() extsorter.Options {
	return extsorter.Options{
		Order:         insorter.Order{By: insorter.Unordered},
		MaxRecordSize: o.maxRecordSize(), Scratch: o.Scratch, Codec: o.Codec, Workers: 1,
	}
}

func (o *Options) validate() error {
	switch {
	case o.Type > Anti:
		return fmt.Errorf("%v is not a type of join", o.Type)
	case o.MaxRecordSize < 0 || o.MaxRecordSize > record.MaxSize:
		return fmt.Errorf("MaxRecordSize is %d, and must be from 0 to %d", o.MaxRecordSize, record.MaxSize)
	}
	_, err := o.Codec.MarshalText()
	return err
}
