package merge

import (
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/readahead"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/pairsort"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/tournament"
)

// Open takes all the memory that config.Size calls for, from what is idle or reserved. If there
// is too little it takes none, and returns nil. It reads nothing yet.
func Open(shared *Shared, config Config) (*Merge, error) {
	m := &Merge{Shared: shared, config: config, total: shapeOf(config.Runs, config.Sizes), wideRoom: config.Size.WideRoom}
	m.size, m.typical = &m.config.Size, max(m.total.RecordSize(), 1)
	m.access = run.Access{Pool: m.Buffers, Gate: &m.gate, Meter: &m.Meter}
	chains := 0
	for i := 0; i < len(config.Runs); i = plan.ChainEnd(config.Sizes, i) {
		chains++
	}
	if !m.Mem.TryAcquire(int64(chains) * plan.ChainMemory) {
		return nil, nil
	}
	m.heap = int64(chains) * plan.ChainMemory
	own, ok, err := m.allocate()
	if !ok {
		m.free()
		return nil, err
	}
	m.openInputs(chains, own)
	m.config.Sizes, m.config.Resume = nil, nil
	return m, nil
}

// shapeOf describes some runs together. Their layout is a fixed one if most records have it.
func shapeOf(runs []*run.Run, sizes []plan.Run) run.Shape {
	total := run.Shape{Presorted: true}
	var lead int64 // Boyer and Moore's majority vote, with a vote for each record
	for i, r := range runs {
		records := sizes[i].Records
		total.Records, total.Bytes = total.Records+records, total.Bytes+sizes[i].Bytes
		total.Presorted = total.Presorted && r.Presorted
		if i == 0 {
			total.ShortKeyLen = r.ShortKeyLen
		} else if r.ShortKeyLen != total.ShortKeyLen {
			total.ShortKeyLen = 0
		}
		switch {
		case r.Layout == total.Layout:
			lead += records
		case records > lead:
			total.Layout, lead = r.Layout, records-lead
		default:
			lead -= records
		}
	}
	for i, r := range runs {
		if total.Layout.Fixed() {
			total.Mixed = total.Mixed || r.Mixed || r.Layout != total.Layout
		} else if r.Layout.Fixed() {
			total.Bytes += record.Header * sizes[i].Records
		}
	}
	return total
}

// allocate makes the ranges and the shared buffers. It returns the memory for chains' own buffers.
func (m *Merge) allocate() (own []byte, ok bool, err error) {
	size := m.size
	take := func(n int) []byte {
		var b buffer.Buffer
		if b, ok, err = buffer.Try(m.Mem, n); ok {
			m.owned = append(m.owned, b)
		}
		return b.Bytes()
	}
	pairs := pairsort.AsPairs(take(size.Ranges * size.Pairs * plan.PairMemory))
	if !ok {
		return nil, false, err
	}
	for range size.Ranges {
		m.freeRanges = append(m.freeRanges, newRange(m, pairs[:size.Pairs], pairs[size.Pairs:2*size.Pairs]))
		pairs = pairs[2*size.Pairs:]
	}
	m.freeBuffers = make([][]byte, 0, size.Blocks)
	// The last page has the buffers of other sizes too, so that only it is rounded up.
	for rest := size.Blocks*size.BlockSize + size.OwnBytes + size.Wide; rest > 0; {
		n := rest // but at most a huge page at once, which lets freed pages serve
		if (size.Blocks-len(m.freeBuffers))*size.BlockSize >= plan.HugePage {
			n = plan.HugePage
		}
		own, rest = take(n), rest-n
		if !ok {
			return nil, false, err
		}
		for ; len(m.freeBuffers) < size.Blocks && len(own) >= size.BlockSize; own = own[size.BlockSize:] {
			m.freeBuffers = append(m.freeBuffers, own[:size.BlockSize:size.BlockSize])
		}
	}
	if size.Wide > 0 {
		m.wide, own = own[:size.Wide:size.Wide], own[size.Wide:]
	}
	return own, true, nil
}

func (m *Merge) openInputs(chains int, own []byte) {
	config := &m.config
	m.inputs, m.offers = make([]input, chains), make([]offer, chains)
	m.tournament = tournament.New(chains, m.nextOffer, m.endsFirst)
	// Blocks and their lists are allocated together, and are all that most merges need.
	blocks := make([]block, max(2*chains, m.size.Blocks))
	each := 2 * len(blocks) / max(chains, 1)
	lists := make([]*block, len(blocks)+each*chains)
	m.freeBlocks, lists = lists[:len(blocks):len(blocks)], lists[len(blocks):]
	for i := range blocks {
		m.freeBlocks[i] = &blocks[i]
	}
	if m.size.Ahead > 0 {
		m.ahead = &readahead.Group{Context: config.Context, Gate: &m.gate, Mem: m.Mem, Readers: m.Readers, ReadTime: &m.ReadTime}
		m.ahead.Disk = !m.Remote
	}
	m.spare = len(m.freeBuffers)
	files := 0
	for i, from := 0, 0; i < chains; i++ {
		to := plan.ChainEnd(config.Sizes, from)
		in := &m.inputs[i]
		in.init(m, from, to)
		in.blocks = lists[each*i:][:0:each]
		size := plan.OwnBuffer(config.Sizes[from:to], m.size.WideKeys)
		if size == plan.BlockSize {
			in.source = sharedBuffer
			m.spare--
		} else if size > 0 {
			in.source, in.own, own = ownBuffer, own[:size:size], own[size:]
		}
		if size > 0 && m.ahead != nil {
			in.cursor.Ahead = m.ahead.NewStream()
			files++
		}
		from = to
	}
	if files > 0 {
		m.ahead.Allow(m.size.Ahead, files)
	}
}
