package join

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/insorter"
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
	// Condition, if set, is the rest of the ON clause: records with equal keys match
	// only if it returns true. It is given the left one's key and both values, which
	// it must not change or keep. Unlike a filter on the output, it decides which
	// records have no match.
	Condition func(key, left, right []byte) bool

	// Task is the task of a shared budget that the join is charged to. Nil means a
	// budget of its own, of LeastMemory and 16 MiB.
	Task *memory.Task
	// MaxRecordSize is the most that any key, or a right value that finds a match,
	// may have. It is under 1 GiB. With 0 the join reserves for small records, and
	// more when a large one comes, so only the budget limits them.
	MaxRecordSize int
	// Scratch is where a key's matches spill. Nil means the system's temporary
	// directory.
	Scratch scratch.Space
	// Codec compresses what is spilled.
	Codec codec.Codec
}

const (
	// smallKey is the room that a side's key starts with, if MaxRecordSize is 0.
	smallKey = 64 << 10
	// ownMemory is what a budget of the join's own has for a key's matches.
	ownMemory = 16 << 20
)

// LeastMemory returns what a join with these options reserves of its budget at the
// start: five times MaxRecordSize and some buffers. That falls to twice for Semi and
// Anti with no Condition, and rises to eight times for Right and Full with one.
func (o Options) LeastMemory() int64 {
	least := o.bufferMemory()
	if o.needsGroup() {
		least += o.groupOptions().LeastMemory()
	}
	if o.needsMarks() {
		least += 2 * o.marksOptions().LeastMemory()
	}
	return least
}

// needsGroup reports whether the join has to keep the right records of a key.
func (o *Options) needsGroup() bool { return o.Type.pairs() || o.Condition != nil }

// needsMarks reports whether a right record may be shown as having no match, although
// the left side has its key.
func (o *Options) needsMarks() bool { return o.Type.keepsRight() && o.Condition != nil }

// bufferMemory is the size of the page that holds each side's last key, and the
// heads of the groups.
func (o *Options) bufferMemory() int64 {
	size := 2 * o.keySize()
	if o.needsGroup() {
		size += headSize
	}
	if o.needsMarks() {
		size += 2 * headSize
	}
	return int64(page.Round(size))
}

func (o *Options) keySize() int { return cmp.Or(o.MaxRecordSize, smallKey) }

// exceeds reports whether a key or a value is beyond a MaxRecordSize that was set.
func (o *Options) exceeds(part []byte) bool {
	return len(part) > o.MaxRecordSize && o.MaxRecordSize > 0
}

func (o *Options) groupOptions() extsorter.Options {
	size := o.MaxRecordSize
	if o.needsMarks() { // then the group has keys as well as values
		size = min(2*size, extsorter.MaxRecordSize)
	}
	return extsorter.Options{
		Order:         insorter.Order{By: insorter.Unordered},
		MaxRecordSize: size, Scratch: o.Scratch, Codec: o.Codec, Workers: 1, Compact: true,
	}
}

// marksOptions have no codec, whose state would cost more than a bit a record saves.
func (o *Options) marksOptions() extsorter.Options {
	return extsorter.Options{
		Order:         insorter.Order{By: insorter.Unordered},
		MaxRecordSize: len(marks{}.word), Scratch: o.Scratch, Workers: 1, Compact: true,
	}
}

func (o *Options) validate() error {
	switch {
	case o.Type > Anti:
		return fmt.Errorf("%v is not a type of join", o.Type)
	case o.MaxRecordSize < 0 || o.MaxRecordSize > extsorter.MaxRecordSize:
		return fmt.Errorf("MaxRecordSize is %d, and must be from 0 to %d", o.MaxRecordSize, extsorter.MaxRecordSize)
	}
	_, err := o.Codec.MarshalText()
	return err
}
