// Package merge is the k-way merge of runs, and the plan of which to merge.
//
// A merge copies its output into the caller's buffer a segment at a time, and
// between two segments nothing outside points into its memory. So it can be
// stopped there by any goroutine, give everything back, and be started again on
// what is left of the runs.
package merge

import (
	"errors"

	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/run"
	"github.com/tungsort/tungsort/internal/tournament"
)

// Rules say how to merge.
type Rules struct {
	Order *record.Order
	// Fold, if set, makes one record of those with equal keys.
	Fold *record.Fold
	// Consume frees the runs as they are read.
	Consume bool
	// Check is called before each segment is read, and stops the merge with its error.
	Check func() error
}

// A Merger merges runs. Ties go to the earlier run. One goroutine at a time may
// call it, and after an error only Stop.
type Merger struct {
	Rules
	inputs  []input
	tree    tournament.Tree
	started bool
	lane    *run.Lane
	readers *readers
}

// New returns a merger of one or more runs, which it changes as it consumes them.
// It reads with the first lane, and ahead with one goroutine for each other lane.
// Its buffers are cut from mem: BufferMemory bytes, or twice that to read ahead.
func New(rules Rules, runs []run.Run, mem []byte, lanes []*run.Lane) *Merger {
	m := &Merger{Rules: rules, inputs: make([]input, Chains(runs)), lane: lanes[0]}
	i := 0
	for chain := range chains(runs) {
		in, size := &m.inputs[i], bufferSize(chain)
		in.runs, in.next = chain, place{Position: chain[0].Start}
		copies := min(len(lanes), 2)
		for j := range copies {
			in.buffers[j], mem = buffer{mem: mem[:size], from: in.next}, mem[size:]
		}
		in.current, in.spare = &in.buffers[0], &in.buffers[copies-1]
		i++
	}
	if len(lanes) > 1 {
		m.startReaders(lanes[1:])
	}
	return m
}

// OutputSize returns the size of the buffer that Fill needs for segments of the
// given size.
func OutputSize(runs []run.Run, fold *record.Fold, size int) int {
	if fold != nil {
		return size + record.SegmentOverhead + fold.MaxSize
	}
	return max(size, bufferSize(runs))
}

// Fill writes the next records in out, as a segment that is empty at the end. It
// stops at about size bytes, and at the given number of records.
func (m *Merger) Fill(out []byte, size, records int) (record.Segment, error) {
	if !m.started {
		if err := m.start(); err != nil {
			return nil, err
		}
	}
	switch {
	case m.Fold != nil:
		return m.fillFolded(out, size, records)
	case len(m.inputs) > 1:
		return m.fillMerged(out, size, records)
	}
	// One chain is in order already.
	in := &m.inputs[0]
	if in.left == 0 {
		return nil, nil
	}
	return out[:copy(out, in.segment)], m.nextSegment(in)
}

func (m *Merger) start() error {
	m.started = true
	for i := range m.inputs {
		if err := m.nextSegment(&m.inputs[i]); err != nil {
			return err
		}
	}
	m.tree = tournament.New(len(m.inputs), func(i int) uint64 {
		head := m.inputs[i].head()
		if m.Order.Coded {
			return m.Order.FirstCode(head.Payload().Key())
		}
		return head.Rank()
	}, m.referee)
	return nil
}

func (m *Merger) fillMerged(out []byte, size, records int) (record.Segment, error) {
	at, count := record.CountSize, 0
	for at < size {
		n, copied, tie := copyWinners(out[at:size], records-count, m.inputs, m.tree.Nodes, m.Order.Coded)
		if at, count = at+n, count+copied; tie > 0 {
			m.tree.Resume(tie)
			continue
		}
		winner, rank := m.tree.Winner()
		in := &m.inputs[winner]
		if in.left == 0 || count == records {
			break
		}
		head := in.head()
		end := at + head.Size()
		if end > size && count > 0 {
			break
		}
		entry := record.Entry(out[at:end])
		copy(entry, head)
		entry.SetRank(rank)
		if err := m.advance(in, len(entry), entry); err != nil {
			return nil, err
		}
		at, count = end, count+1
	}
	return record.Seal(out[:at], count), nil
}

// advance drops the winner's head, of the given size, and finds the next winner.
// Last is an entry in the output with the same key.
func (m *Merger) advance(in *input, size int, last record.Entry) error {
	var rank uint64
	if in.left--; in.left > 0 {
		in.at += size
		rank = in.head().Rank()
	} else if err := m.nextSegment(in); err != nil {
		return err
	} else {
		rank = m.firstRank(in, last)
	}
	if rank == record.Repeat && m.Order.Coded {
		m.tree.Keep(rank) // it beats whatever the record before it beat
	} else {
		m.tree.Replay(rank)
	}
	return nil
}

// firstRank returns the rank of a segment's first record. A code is not stored for
// it, so that segments stand alone.
func (m *Merger) firstRank(in *input, last record.Entry) uint64 {
	switch {
	case in.left == 0:
		return tournament.Done
	case m.Order.Coded:
		return m.Order.Code(last.Payload().Key(), in.head().Payload().Key())
	}
	return in.head().Rank()
}

func (m *Merger) referee(i, j int, rank uint64) (bool, uint64) {
	a, b := &m.inputs[i], &m.inputs[j]
	switch {
	case a.left == 0 || b.left == 0:
		return b.left == 0, rank
	case m.Order.Coded:
		return m.Order.BreakCodeTie(a.head().Payload().Key(), b.head().Payload().Key(), rank)
	}
	return m.Order.BreakTie(a.head().Payload(), b.head().Payload()) <= 0, rank
}

// Stop ends the merge. After it, no goroutine uses its memory, runs or lanes.
func (m *Merger) Stop() { m.stopReaders() }

// Rest stops a merge that consumes, frees the runs that it has finished, and
// appends what is left of the others to dst, which may be where they were.
func (m *Merger) Rest(dst []run.Run) ([]run.Run, error) {
	m.Stop()
	var errs error
	for i := range m.inputs {
		rest, err := m.inputs[i].rest()
		dst, errs = append(dst, rest...), errors.Join(errs, err, m.inputs[i].spare.err)
	}
	return dst, errs
}
