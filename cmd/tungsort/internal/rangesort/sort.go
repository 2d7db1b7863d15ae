package rangesort

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"iter"

	"github.com/tungsort/tungsort"
)

// pieceSize is that of a piece's number at the end of a key.
const pieceSize = 4

// Sort sorts one range, and writes its lines once it has them all. The pieces are
// what Split made of that range, each with its place in the whole input. They may
// come in any order.
//
// Where different lines can have equal keys, as under -s and -u, the piece's number
// goes at the end of each key. That changes no other comparison, since no key is the
// start of another, and within a piece the sorter is stable.
func (s *Step) Sort(pieces iter.Seq2[uint32, io.Reader], out io.Writer) (_ Stats, err error) {
	sorter, err := tungsort.New(s.ctx, s.sorterOptions())
	if err != nil {
		return Stats{}, err
	}
	defer func() { err = errors.Join(err, sorter.Close()) }()

	numbered := s.numbersKeys()
	for number, in := range pieces {
		if s.order.Descending() {
			number = ^number
		}
		err := s.eachLine(in, func(line []byte) error {
			key, value, err := s.encode(line)
			if err != nil {
				return err
			}
			if numbered {
				key = binary.BigEndian.AppendUint32(key, number)
			}
			return sorter.Add(key, value)
		})
		if err != nil {
			return Stats{}, err
		}
	}
	err = s.drain(sorter, out)
	stats := sorter.Stats()
	return Stats{Spills: stats.Runs, BytesSpilled: stats.BytesSpilled, PeakMemory: stats.PeakMemory}, err
}

func (s *Step) numbersKeys() bool { return s.spec.Order.Stable && !s.order.WholeLine() }

// drain writes the sorted lines in blocks.
func (s *Step) drain(sorter *tungsort.Sorter, out io.Writer) error {
	w, err := s.format.NewWriter(out, false) // first, since the merge takes all that is left
	if err != nil {
		return err
	}
	it, err := sorter.Sorted()
	if err != nil {
		return errors.Join(err, w.Close())
	}
	// The sorter has left one line for a key from each piece. The first of those stays.
	unique := s.spec.Unique && s.numbersKeys()
	var previous []byte
	for it.Next() {
		line := it.Key()
		if unique {
			key := line[:len(line)-pieceSize]
			if previous != nil && bytes.Equal(key, previous) {
				continue
			}
			previous = append(s.encoding.Bytes()[:0], key...)
		}
		if s.encoding != nil {
			line = s.order.Line(line, it.Value())
		}
		if err := w.WriteLine(line); err != nil {
			break // Close reports it
		}
	}
	return errors.Join(w.Close(), it.Err())
}
