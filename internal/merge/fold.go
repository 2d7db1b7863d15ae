package merge

import "github.com/tungsort/tungsort/internal/record"

// fillFolded is Fill with each stretch of equal keys folded into one record. The
// result grows in place in out, which has room for the largest after size.
func (m *Merger) fillFolded(out []byte, size, records int) (record.Segment, error) {
	at, count := record.CountSize, 0
	for ; count < records && (at < size || count == 0); count++ {
		winner, rank := m.tree.Winner()
		in := &m.inputs[winner]
		if in.left == 0 {
			break
		}
		entry := record.Entry(out[at:])
		copy(entry, in.head()[:in.head().Size()])
		entry.SetRank(rank)
		for {
			if err := m.advance(in, in.head().Size(), entry); err != nil {
				return nil, err
			}
			if in = m.repeat(entry); in == nil {
				break
			}
			if err := m.fold(entry, in.head().Payload().Value()); err != nil {
				return nil, err
			}
		}
		at += entry.Size()
	}
	return record.Seal(out[:at], count), nil
}

// repeat returns the winner if its head has the same key as the entry.
func (m *Merger) repeat(entry record.Entry) *input {
	winner, rank := m.tree.Winner()
	switch in := &m.inputs[winner]; {
	case in.left == 0:
	case m.Order.Coded:
		if rank == record.Repeat {
			return in
		}
	case rank == entry.Rank() && m.Order.BreakTie(entry.Payload(), in.head().Payload()) == 0:
		return in
	}
	return nil
}

// fold folds a value into the entry.
func (m *Merger) fold(entry record.Entry, value []byte) error {
	if m.Fold.Combine == nil {
		return nil
	}
	key := entry.Payload().Key()
	start := record.EntryHeader + record.PayloadHeader + len(key)
	room := entry[start:][:m.Fold.MaxSize-len(key)]
	acc, err := m.Fold.Apply(key, room[:entry.Size()-start:len(room)], value)
	if err == nil {
		entry.SetPayloadSize(record.PayloadHeader + len(key) + copy(room, acc))
	}
	return err
}
