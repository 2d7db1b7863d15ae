package merge

import (
	"slices"

	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/tournament"
	"github.com/tungsort/tungsort/pointer"
)

// The first range has firstPairs, or firstPairsEach from each input. Later ones grow fourfold.
const firstPairs, firstPairsEach = 1024, 16

// cut makes the next range of the blocks that are loaded, and starts its sort. It reports
// false if no records are left. Every input that has not ended must have a record or a
// stand-in. If a stand-in comes first, it makes no range, but has that record loaded.
func (m *Merge) cut() bool {
	r := m.freeRanges[len(m.freeRanges)-1]
	// The first ranges are small, for a reader that wants only a few records.
	room := min(m.size.Pairs, max(firstPairs, firstPairsEach*len(m.inputs))<<min(2*m.passed, 20))
	total, bounding := m.take(room)
	if total == 0 {
		if bounding >= 0 {
			m.inputs[bounding].standsIn = false
		}
		return bounding >= 0
	}
	r.slices = slices.Grow(r.slices[:0], min(total, 2*len(m.inputs)))
	for i := range m.inputs {
		in, taken := &m.inputs[i], m.offers[i].taken
		in.uncut, in.lastTaken = in.uncut-taken, taken
		for _, b := range in.blocks {
			if n := min(taken, b.end-b.cut); n > 0 {
				r.slices = append(r.slices, slice{input: i, block: b, from: b.cut, to: b.cut + n})
				b.cut, taken = b.cut+n, taken-n
			}
		}
	}
	m.freeRanges, m.ranges = m.freeRanges[:len(m.freeRanges)-1], append(m.ranges, r)
	r.start(m, total)
	return true
}

// An offer is a chunk of an input's records, which the range that is being cut may take.
// The cut is serial, so offers have an array of their own, on cache lines that no worker writes.
type offer struct {
	record.Block
	from, to int           // the chunk's records in the block
	last     record.Record // the chunk's last, or the input's stand-in: see end
	unparsed []byte        // the chunk's last, if last is not that yet
	block    int           // which of the input's blocks it is
	blocks   int           // how many of them the range has reached
	taken    int           // records of the input that the range has
	valid    bool          // false once the input has ended
}

// maxBlocks bounds the blocks of an input that a range has slices of.
const maxBlocks = 8

// take chooses up to room records that come next in the output, as each offer's taken. It
// returns how many, and the input that set the bound, or -1 if all are taken to their ends.
//
// Each input offers a chunk of records, and a tournament finds the chunk that ends first. That
// is taken whole, and its input offers another. The end of the last chunk to be taken is the
// bound. A binary search then finds how much of each other chunk comes before it.
func (m *Merge) take(room int) (total, bounding int) {
	// The chunks that are left on offer could fill at most half of the room.
	m.chunk = max(room/(2*len(m.inputs)), 1)
	// Past this total, one more chunk and the parts that search takes might not fit.
	most := room - m.chunk - (len(m.inputs)-1)*(m.chunk-1)
	mostBlocks := min(maxBlocks, (pointer.MaxPage+1)/len(m.inputs))
	for i := range m.offers {
		o := &m.offers[i]
		o.from, o.to, o.block, o.blocks, o.taken = 0, 0, -1, 0, 0
		if o.nextBlock(&m.inputs[i]) {
			o.prefetch(o.from + m.chunk - 1) // cache misses overlap in a loop as short as this
		}
	}
	for bounding = m.tournament.Start(); m.offers[bounding].valid; bounding = m.tournament.Next() {
		in, o := &m.inputs[bounding], &m.offers[bounding]
		total, o.taken, o.from = total+o.to-o.from, o.taken+o.to-o.from, o.to
		more := o.from < o.Count
		if !more && o.blocks < mostBlocks {
			o.end() // while the offer still has that record's layout
			more = o.nextBlock(in)
		}
		if total > most || !more && (!in.ended || o.taken < in.uncut) {
			o.to = o.from
			return total + m.search(bounding), bounding
		}
	}
	return total, -1
}

// nextBlock moves on to the input's next block that has records for a range, if there is one.
func (o *offer) nextBlock(in *input) bool {
	for o.block++; o.block < len(in.blocks); o.block++ {
		if b := in.blocks[o.block]; b.cut < b.end {
			o.Block, o.from, o.blocks = b.Block, b.cut, o.blocks+1
			o.Count = b.end
			return true
		}
	}
	o.Count, o.from = 0, 0
	return false
}

func (o *offer) prefetch(i int) {
	prefetch.Range(&o.Data[o.Offset(min(i, o.Count-1))], record.Header)
}

// nextOffer makes an input offer its next chunk, or its stand-in, and returns the rank of its end.
func (m *Merge) nextOffer(i int) uint64 {
	o := &m.offers[i]
	switch o.to, o.valid = min(o.from+m.chunk, o.Count), true; {
	case o.from < o.to:
		o.unparsed = o.Data[o.Offset(o.to-1):]
		o.last.Prefix = o.Prefix(o.unparsed)
		o.prefetch(o.to + m.chunk - 1)
	case m.inputs[i].ended:
		o.valid = false
		return tournament.Done
	default:
		o.last, o.unparsed = m.inputs[i].standIn, nil
	}
	if m.Order.Nullable || m.Order.Unordered {
		return 0 // a prefix alone says nothing
	}
	return m.Order.Rank(o.last.Prefix)
}

// end returns the last record on offer. Mostly its prefix is all that is looked at, so it is taken
// apart only here.
func (o *offer) end() *record.Record {
	if o.unparsed != nil {
		o.last, o.unparsed = o.Record(o.unparsed), nil
	}
	return &o.last
}

// endsFirst reports whether the chunk of input a ends no later than that of b.
func (m *Merge) endsFirst(a, b int) bool {
	x, y := &m.offers[a], &m.offers[b]
	return !y.valid || x.valid && m.Order.CompareRecords(x.end(), y.end()) <= 0
}

// search takes the records on offer that come before the end of an input's chunk, and returns
// how many. Ties go to the inputs before that one. The binary searches take their steps in
// turns, so that one's cache miss overlaps the others'.
func (m *Merge) search(bounding int) (total int) {
	bound, order := m.offers[bounding].end(), m.Order
	flip, byPrefix := order.Rank(0), !order.Nullable && !order.Unordered
	searching := m.searching[:0]
	for i := range m.offers {
		// The last record of a chunk is known to come after the bound.
		if o := &m.offers[i]; o.from < o.to-1 {
			o.to--
			o.prefetch((o.from + o.to) / 2)
			searching = append(searching, i)
		}
	}
	for m.searching = searching; len(searching) > 0; {
		unfinished := searching[:0]
		for _, i := range searching {
			o := &m.offers[i]
			probe := (o.from + o.to) / 2
			data := o.Data[o.Offset(probe):]
			prefix := o.Prefix(data)
			before := prefix^flip < bound.Prefix^flip
			if prefix == bound.Prefix || !byPrefix {
				r := o.Record(data)
				c := order.CompareRecords(&r, bound)
				before = c < 0 || c == 0 && i < bounding
			}
			if before {
				total, o.taken, o.from = total+probe+1-o.from, o.taken+probe+1-o.from, probe+1
			} else {
				o.to = probe
			}
			if o.from < o.to {
				o.prefetch((o.from + o.to) / 2)
				unfinished = append(unfinished, i)
			}
		}
		searching = unfinished
	}
	return total
}
