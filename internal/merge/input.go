package merge

import (
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/run"
)

// An input is a chain of runs, each of which follows the one before, so that it
// reads as one sorted sequence.
type input struct {
	// The merging goroutine's part.
	segment record.Segment // nil once the input has run out
	at      int            // where the head is in the segment
	left    int            // records in the segment from the head on
	current *buffer
	loaded  bool // the spare buffer holds the next segment

	// The part of whoever loads the spare buffer.
	runs  []run.Run
	next  place
	freed int     // runs before this one have been freed
	spare *buffer // the same as current, unless reading ahead

	buffers [2]buffer
}

// A place is a position in a chain.
type place struct {
	run int
	run.Position
}

// A buffer is the memory for one segment, and what was last loaded into it.
type buffer struct {
	mem     []byte
	from    place
	segment record.Segment
	err     error
}

func (in *input) head() record.Entry { return record.Entry(in.segment[in.at:]) }

// load reads the next segment into the spare buffer. If consume is set, it first
// frees what lies before the segment that the buffer held, which has been merged.
func (in *input) load(lane *run.Lane, consume bool) error {
	b := in.spare
	if consume {
		if err := in.consume(b.from); err != nil {
			return err
		}
	}
	b.from, b.segment = in.next, nil
	if in.next.run == len(in.runs) {
		return nil
	}
	r := &in.runs[in.next.run]
	var err error
	if b.segment, in.next.Position, err = lane.Read(r, in.next.Position, b.mem); err != nil || !r.Ended(in.next.Position) {
		return err
	}
	if in.next.run++; in.next.run < len(in.runs) {
		in.next.Position = in.runs[in.next.run].Start
	}
	return nil
}

// consume frees what lies before a place.
func (in *input) consume(p place) error {
	for ; in.freed < p.run; in.freed++ {
		if err := in.runs[in.freed].Free(); err != nil {
			return err
		}
	}
	if p.run == len(in.runs) {
		return nil
	}
	return in.runs[p.run].Consume(p.Position)
}

// rest frees the runs that have been merged, and returns the others, cut to start
// at the head.
func (in *input) rest() ([]run.Run, error) {
	p := in.current.from
	if err := in.consume(p); err != nil || p.run == len(in.runs) {
		return nil, err
	}
	rest := in.runs[p.run:]
	rest[0].Start = p.Plus(int64(in.segment.Count() - in.left))
	rest[0].Follows, rest[0].Unlinked = false, false
	return rest, nil
}
