package merge

import (
	"github.com/tungsort/tungsort/extsorter/internal/run"
)

// An Outcome is what is left of a merge.
type Outcome struct {
	// Positions has that of the first record in each run that the reader has not passed. It is
	// nil if the reader had not begun, and so should start again as it did.
	Positions []run.Position
	// Delivered is about the bytes that the reader passed, and Wasted those that were read, or
	// the like in work, and that another merge will have to read again.
	Delivered, Wasted int64
	// Draining says that some reads have not returned yet, and still hold buffers.
	Draining bool
}

// reopenCost is the bytes that could be read in the time that it takes to start an input.
const reopenCost = 1 << 10

// Suspend ends the merge, and gives its memory back. It waits for the work that is being done
// on that, but for no read, and never calls the comparator. Every call has the same outcome.
func (m *Merge) Suspend() Outcome { return m.end(true) }

// Close is Suspend for a reader that does not need its positions.
func (m *Merge) Close() Outcome { return m.end(false) }

func (m *Merge) end(positions bool) Outcome {
	m.suspended.Do(func() {
		o := &m.outcome
		o.Draining = m.gate.Close()
		for _, r := range m.ranges {
			m.Pool.Drop(&r.job)
		}
		if len(m.ranges) > 0 && m.ranges[0].ready {
			m.delivered += int64(m.ranges[0].passed())
		}
		if positions && m.delivered > 0 {
			o.Positions = m.positions()
		}
		var read int64
		for i := range m.inputs {
			in := &m.inputs[i]
			if in.loading {
				m.Pool.Drop(&in.job)
			}
			if in.cursor.Ahead != nil {
				in.cursor.Ahead.Close()
			}
			read += in.cursor.Loaded
		}
		if m.ahead != nil {
			read, o.Draining = max(read, m.ahead.Requested()), o.Draining || m.ahead.Busy()
		}
		o.Delivered = m.delivered * int64(m.typical)
		o.Wasted = max(read-o.Delivered, 0) + int64(len(m.inputs))*reopenCost
		m.free()
	})
	return m.outcome
}

// Drain waits for the reads of a merge whose outcome was Draining.
func (m *Merge) Drain() {
	m.gate.Drain()
	if m.ahead != nil {
		m.ahead.Drain()
	}
}

func (m *Merge) positions() []run.Position {
	if len(m.ranges) > 0 && m.ranges[0].ready {
		m.ranges[0].markPassed(m)
	}
	positions := make([]run.Position, 0, len(m.config.Runs))
	for i := range m.inputs {
		in := &m.inputs[i]
		place := in.place()
		for j, r := range in.chain {
			switch {
			case j < place.Run:
				positions = append(positions, run.At(r.End()))
			case j == place.Run:
				positions = append(positions, place.Position)
			default:
				positions = append(positions, r.Start)
			}
		}
	}
	return positions
}

func (m *Merge) free() {
	for _, r := range m.ranges {
		r.page.Free()
	}
	for i := range m.inputs {
		in := &m.inputs[i]
		if in.loading {
			in.next.page.Free()
		}
		for _, b := range in.blocks {
			b.page.Free()
		}
	}
	for i := range m.owned {
		m.owned[i].Free()
	}
	m.Mem.Release(m.heap)
}
