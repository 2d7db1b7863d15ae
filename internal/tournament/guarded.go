package tournament

// A Guard has the last word on the records of a Merge, such as to drop, count or refuse them.
type Guard interface {
	// Next moves the merge to the next record that the guard accepts.
	Next() bool
	// Settle is the rest of a Next, once the merge has moved to a record or failed to.
	Settle(moved bool) bool
}

// A Guarded reads a Merge, and calls its guard only where that may have something to do: for a
// record of which Rose is not true, at the end, and once Steps has run out. A call less for each
// record is a tenth of a merge's time: see BenchmarkMerge in the root package.
type Guarded struct {
	Heads *Merge
	Steps int64 // falls by one for each move that is not the guard's own
	Guard Guard
}

// NextRecord is the guard's Next, and then Key and Value.
func (g *Guarded) NextRecord() (key, value []byte, ok bool) {
	m := g.Heads
	if g.Steps <= 0 || m.stage != mergingBytes {
		return m.recordIf(g.Guard.Next())
	}
	g.Steps--
	h := m.current
	if !h.in.Next() {
		return m.recordIf(g.Guard.Settle(m.replayEnded()))
	}
	h.key = h.in.Key()
	h.number++
	if outcome := playUsual(m); outcome != played {
		m.playRest(outcome)
	}
	if !m.Rose() {
		return m.recordIf(g.Guard.Settle(true))
	}
	h = m.current
	value = h.in.Value()
	return h.key, value, true
}

func (m *Merge) recordIf(moved bool) (key, value []byte, ok bool) {
	if !moved {
		return nil, nil, false
	}
	return m.Key(), m.Value(), true
}
