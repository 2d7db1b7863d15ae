package data

import (
	"bufio"
	"bytes"
	"cmp"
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

	count, sum uint64
	descents   int
	last       uint64
	lastKey    []byte
	framed     []byte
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
	if position < t.last {
		t.descents++
	}
	t.last = position
	t.sum += stamp
}

func (t *Tally) addBytes(key, value []byte) {
	if bytes.Compare(key, t.lastKey) < 0 {
		t.descents++
	}
	t.lastKey = append(t.lastKey[:0], key...)
	t.framed = AppendRecord(t.framed[:0], key, value)
	t.sum += xxhash.Sum64(t.framed)
}

// Restart lets the next record have any key: it starts another sorted sequence.
func (t *Tally) Restart() { t.last, t.lastKey = 0, t.lastKey[:0] }

// Holds returns an error unless t has the records of input, in whatever order.
func (t *Tally) Holds(input *Tally) error {
	if t.count != input.count {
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

// TallyLines hashes every line of r, with its newline, and notes where compare finds them out of order.
func TallyLines(r io.Reader, compare func(a, b []byte) int) (*Tally, error) {
	t := new(Tally)
	in := bufio.NewReaderSize(r, 16<<20)
	for {
		line, err := in.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if len(line) == 0 {
			return t, nil
		}
		t.sum += xxhash.Sum64(line)
		line = bytes.TrimSuffix(line, []byte("\n"))
		if t.count > 0 && compare(line, t.lastKey) < 0 {
			t.descents++
		}
		t.count++
		t.lastKey = append(t.lastKey[:0], line...)
	}
}

// CompareCounts orders URLCounts lines as sort -k2,2n does: by the integer, then by the whole line.
func CompareCounts(a, b []byte) int {
	_, x, _ := bytes.Cut(a, []byte("\t"))
	_, y, _ := bytes.Cut(b, []byte("\t"))
	return cmp.Or(cmp.Compare(len(x), len(y)), bytes.Compare(x, y), bytes.Compare(a, b))
}
