package data

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"
)

// A Tally sums up a sequence of records or lines. An output is right when it is
// in order and its tally matches the input's.
type Tally struct {
	// Ranked says that stamps carry the order, as they do for text keys.
	Ranked bool
	// Thorough makes Add compare whole keys and hash every byte, which is too slow to time.
	Thorough bool
	// Folded says that the output has one record for each numeric key, whose stamp is the
	// sum of that key's. Stamps are weighted by key, so that none can move to another.
	Folded bool

	count, sum        uint64
	descents          int
	first, last       uint64
	firstKey, lastKey []byte // kept in place of first and last when keys are compared whole
	framed            []byte
}

// Add notes a record. Like the Spark peer, it compares one word and adds up another.
func (t *Tally) Add(key, value []byte) {
	t.count++
	if t.Thorough {
		t.addBytes(key, value)
		return
	}
	if len(value) == 0 {
		value = key
	}
	stamp := binary.BigEndian.Uint64(value)
	position := stamp >> 32
	if !t.Ranked {
		position = binary.BigEndian.Uint64(key)
	}
	if t.count == 1 {
		t.first = position
	} else if t.descends(position) {
		t.descents++
	}
	t.last = position
	if t.Folded {
		stamp *= position | 1
	}
	t.sum += stamp
}

// AddInteger is Add for a numeric key with no value, once Add has had the first.
// For so little, Add would take as long as the sort.
func (t *Tally) AddInteger(key []byte) {
	n := binary.BigEndian.Uint64(key)
	if n < t.last {
		t.descents++
	}
	t.count, t.sum, t.last = t.count+1, t.sum+n, n
}

func (t *Tally) descends(position uint64) bool {
	return position < t.last || t.Folded && position == t.last
}

func (t *Tally) addBytes(key, value []byte) {
	if t.count == 1 {
		t.firstKey = bytes.Clone(key)
	}
	if bytes.Compare(key, t.lastKey) < 0 {
		t.descents++
	}
	t.lastKey = append(t.lastKey[:0], key...)
	t.framed = AppendRecord(t.framed[:0], key, value)
	t.sum += xxhash.Sum64(t.framed)
}

// Append notes the records of next, as if they had been added to t.
func (t *Tally) Append(next *Tally) {
	switch {
	case next.count == 0:
		return
	case t.count == 0:
		t.first, t.firstKey = next.first, next.firstKey
	case t.descends(next.first) || bytes.Compare(next.firstKey, t.lastKey) < 0:
		t.descents++
	}
	t.count, t.sum, t.descents = t.count+next.count, t.sum+next.sum, t.descents+next.descents
	t.last, t.lastKey = next.last, bytes.Clone(next.lastKey)
}

// Count returns the number of records noted.
func (t *Tally) Count() int { return int(t.count) }

// Reaches reports whether a numeric key is at most the last one noted.
func (t *Tally) Reaches(key []byte) bool {
	if t.Thorough {
		return bytes.Compare(key, t.lastKey) <= 0
	}
	return binary.BigEndian.Uint64(key) <= t.last
}

// Restart lets the next record have any key: it starts another sorted sequence.
func (t *Tally) Restart() { t.last, t.lastKey = 0, t.lastKey[:0] }

// Holds returns an error unless t has the records of input, in whatever order.
func (t *Tally) Holds(input *Tally) error {
	if t.count != input.count && !t.Folded {
		return fmt.Errorf("wrong output: %d records, not %d", t.count, input.count)
	}
	if t.sum != input.sum {
		return errors.New("wrong output: the records differ from the input's")
	}
	return nil
}

// Sorts returns an error unless t has the records of input, in order.
func (t *Tally) Sorts(input *Tally) error {
	if t.descents > 0 {
		return fmt.Errorf("wrong output: out of order in %d places", t.descents)
	}
	return t.Holds(input)
}

// TallyLines hashes every line of r, with its newline, and notes where they are
// out of the order that lines of the given shape are sorted in.
func TallyLines(r io.Reader, keys Keys) (*Tally, error) {
	t, compare := new(Tally), bytes.Compare
	if table, ok := tables[keys]; ok {
		compare = table.compare
	}
	in := bufio.NewReaderSize(r, 16<<20)
	var row []byte
	for {
		line, err := in.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if row = append(row, line...); len(row) == 0 {
			return t, nil
		}
		if keys == Customers && err == nil && bytes.Count(row, []byte(`"`))%2 == 1 {
			continue // the line break is inside quotes
		}
		t.sum += xxhash.Sum64(row)
		row = bytes.TrimSuffix(row, []byte("\n"))
		if t.count > 0 && compare(row, t.lastKey) < 0 {
			t.descents++
		}
		t.count++
		t.lastKey, row = row, t.lastKey[:0]
	}
}
