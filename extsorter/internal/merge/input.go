package merge

import (
	"slices"
	"sort"
	"time"

	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/extsorter/internal/workers"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

// A source says where a block's buffer comes from, and so where it goes back to.
type source uint8

const (
	noBuffer     source = iota // the records lie in a run in memory
	sharedBuffer               // one of the merge's, of the planned block size
	ownBuffer                  // the input's one, of another size
	wideBuffer                 // the merge's one for wide records
	ownPage                    // a page for one wide record
)

// A block is records of one chain that have been loaded. Those before passed have gone
// to the reader, those before cut are in ranges, and those from end on are not wanted.
type block struct {
	run.Loaded
	passed, cut, end int
	after            run.Place // of the record at end
	last             bool      // no later record of the chain is wanted

	source source
	buffer []byte
	page   *memory.Page
}

// An input is one chain of a merge.
type input struct {
	chain  []*run.Run
	source source // of its buffers, but for wide records
	own    []byte // nil while it is in use

	blocks    []*block // that have not been passed, in order
	uncut     int      // the records in them that are in no range
	buffers   int      // how many of the shared ones it has
	passed    run.Place
	ended     bool          // everything that is wanted has been loaded
	need      int           // the buffer that the next record needs, if it is wide
	standIn   record.Record // for that record, if standsIn
	standsIn  bool
	lastTaken int             // how many records it gave to the last range
	pending   <-chan struct{} // what its next load is waiting for, or nil

	// While a load is in progress, these are the job's.
	loading   bool
	job       workers.Job
	cursor    run.Cursor
	next      *block
	discardTo run.Place
	search    searchState
}

// A searchState says how far an input is on its way to Config.From.
type searchState uint8

const (
	reached  searchState = iota // a record at or beyond it has been seen, or there is no bound
	unasked                     // the index has not been asked for
	unsought                    // it is on its way
	short                       // the cursor is a little before the bound
)

func (in *input) init(m *Merge, from, to int) {
	in.chain, in.lastTaken = m.config.Runs[from:to], 1
	place := run.StartOf(in.chain)
	if m.config.Resume != nil {
		positions := m.config.Resume[from:to]
		for place.Run < len(in.chain)-1 && positions[place.Run].Record >= in.chain[place.Run].End() {
			place.Run++
		}
		place.Position = positions[place.Run]
	} else if m.config.From != nil {
		in.search = unasked
	}
	in.cursor = run.NewCursor(&m.access, in.chain, place)
	in.passed, in.ended = in.cursor.Place(), in.cursor.Ended()
}

// place returns that of the first record that the reader has not passed.
func (in *input) place() run.Place {
	place := in.passed
	for _, b := range in.blocks {
		if b.passed < b.end {
			return b.placeOf(b.passed)
		}
		place = b.after
	}
	return place
}

func (b *block) placeOf(i int) run.Place {
	return run.Place{Run: b.Place.Run, Position: b.Place.Plus(i - b.From)}
}

// startLoads takes in the blocks that have arrived, and asks for those that will soon be
// needed. It returns an input whose next block the next cut should wait for, or nil.
func (m *Merge) startLoads() (awaited *input, err error) {
	if m.passed == 0 {
		m.askForIndexes()
	}
	wanting := m.wanting[:0]
	for i := range m.inputs {
		in := &m.inputs[i]
		if in.loading && in.job.Done() {
			if err := m.finishLoad(in); err != nil {
				return nil, err
			}
		}
		in.pending = nil
		if !in.loading && m.wantsBlock(in) {
			wanting = append(wanting, in)
		}
	}
	m.wanting = wanting
	// A range ends where the first input runs out. So if blocks are short, the emptiest get them.
	if len(wanting) > m.spare {
		slices.SortFunc(wanting, func(a, b *input) int { return a.uncut - b.uncut })
	}
	for _, in := range wanting {
		for !in.loading && m.wantsBlock(in) && m.mayHaveBuffer(in) && in.hasBytes() && m.takeBuffer(in) {
			if err := m.startLoad(in); err != nil {
				return nil, err
			}
		}
	}
	return m.awaited(), nil
}

// awaited returns an input that has no records for a range, or else one that has few and more on
// their way. A cut takes as long for a small range as for a large one, so that is worth waiting for.
func (m *Merge) awaited() (empty *input) {
	var late *input
	enough := m.size.Pairs / len(m.inputs) // more would not make the range larger
	for i := range m.inputs {
		switch in := &m.inputs[i]; {
		case in.ended:
		case in.uncut == 0 && (!in.standsIn || in.loading):
			// Of several, it is best to wait for a job, which this goroutine can help with.
			if empty == nil || !empty.loading {
				empty = in
			}
		case !in.loading && in.pending == nil:
			enough = min(enough, in.uncut)
		case late == nil || in.uncut < late.uncut:
			late = in
		}
	}
	// A reader that has only begun may want no more than there is.
	if empty == nil && late != nil && late.uncut < enough/4 && m.passed > 2 {
		return late
	}
	return empty
}

// askForIndexes starts all the reads of a seek at once, so that they share one round trip.
func (m *Merge) askForIndexes() {
	for i := range m.inputs {
		if in := &m.inputs[i]; !in.loading && in.search == unasked {
			in.cursor.PrimeIndex()
			in.search = unsought
		}
	}
}

// wantsBlock reports whether the next cuts may run out of an input's records.
func (m *Merge) wantsBlock(in *input) bool {
	if in.ended || in.uncut == 0 {
		return !in.ended
	}
	expected := in.lastTaken
	if m.passed > 0 {
		expected = max(expected, m.size.Pairs/len(m.inputs)*3/4) // what it gives if all give alike
	}
	enough := expected + expected/2
	if m.size.Workers > 1 && m.passed > 0 && m.spare > len(m.inputs)/4 { // there is room to load ahead
		enough = 2*expected + in.blocks[len(in.blocks)-1].Count/2
	}
	return in.uncut < enough && len(in.blocks) < 4*maxBlocks
}

// hasBytes reports whether a load can start without waiting for the read-ahead.
func (in *input) hasBytes() bool {
	in.pending = nil
	if in.search != unsought {
		in.pending = in.cursor.Pending()
	}
	return in.pending == nil
}

// mayHaveBuffer reports false if an input has its one shared buffer, and none is spare.
func (m *Merge) mayHaveBuffer(in *input) bool { return in.buffers == 0 || m.spare > 0 || in.need > 0 }

// takeBuffer sets in.next up for a load, and reports whether there was memory for it.
func (m *Merge) takeBuffer(in *input) bool {
	next := block{source: in.source}
	switch {
	case in.source == noBuffer || in.cursor.InMemory() && in.search != unsought:
		next.source = noBuffer
	case in.source == ownBuffer:
		if in.own == nil {
			return false
		}
		next.buffer, in.own = in.own, nil
	case in.need > 0:
		if !m.takeWideBuffer(in, &next) {
			return false
		}
	default:
		if in.buffers > 0 {
			m.spare--
		}
		in.buffers++
		last := len(m.freeBuffers) - 1
		next.buffer, m.freeBuffers = m.freeBuffers[last], m.freeBuffers[:last]
	}
	if last := len(m.freeBlocks) - 1; last >= 0 {
		in.next, m.freeBlocks = m.freeBlocks[last], m.freeBlocks[:last]
	} else {
		in.next = new(block)
	}
	*in.next = next
	return true
}

// release takes a block's memory back.
func (m *Merge) release(in *input, b *block) {
	switch b.source {
	case wideBuffer:
		m.wide = b.buffer[:cap(b.buffer)]
	case ownPage:
		b.page.Free()
		m.wideRoom += int64(len(b.buffer))
	case ownBuffer:
		in.own = b.buffer
	case sharedBuffer:
		in.buffers--
		if in.buffers > 0 {
			m.spare++
		}
		m.freeBuffers = append(m.freeBuffers, b.buffer)
	}
	m.freeBlocks = append(m.freeBlocks, b)
}

// startLoad has in.next filled: by a worker if that means reading, and otherwise at once.
func (m *Merge) startLoad(in *input) error {
	in.loading, in.discardTo = true, in.passed
	if m.size.Workers > 1 && in.next.source != noBuffer && m.passed > 0 {
		if in.job.Do == nil {
			in.job.Do = m.asJob(func() error { return in.load(m) })
		}
		m.Pool.Start(&in.job, true)
		return nil
	}
	if err := in.load(m); err != nil {
		return err
	}
	return m.takeIn(in)
}

// load fills in.next. After an error it touches nothing, since the merge may have been suspended.
func (in *input) load(m *Merge) error {
	b, config, cursor := in.next, &m.config, &in.cursor
	if b.source != noBuffer {
		start := time.Now()
		defer func() { m.ReadTime.Add(int64(time.Since(start))) }()
		if config.Consume {
			if err := run.Discard(in.chain, in.discardTo); err != nil {
				return err
			}
		}
	}
	if in.search == unsought {
		if err := cursor.SeekKey(b.buffer, m.Order, config.From); err != nil {
			return err
		}
		// The block stays empty, so that every input's first read starts before any is waited for.
		in.search, b.after, b.last = short, cursor.Place(), cursor.Ended()
		return nil
	}
	if err := m.Stop(); err != nil {
		return err
	}
	loaded, err := cursor.Load(b.buffer)
	if err != nil {
		return err
	}
	b.Loaded, b.passed, b.end, b.after, b.last = loaded, loaded.From, loaded.To, cursor.Place(), cursor.Ended()
	if in.search == short {
		b.passed = b.search(m.Order, config.From)
		if b.passed < b.end {
			in.search = reached
		}
	}
	if config.To != nil && b.passed < b.end {
		if last := b.At(b.end - 1); m.Order.CompareRecords(&last, config.To) >= 0 {
			b.end = b.search(m.Order, config.To)
			b.last, b.after = true, b.placeOf(b.end)
		}
	}
	b.cut = b.passed
	return nil
}

// search returns the first of the wanted records that is at or beyond a bound.
func (b *block) search(order *record.Order, bound *record.Record) int {
	return b.passed + sort.Search(b.end-b.passed, func(i int) bool {
		r := b.At(b.passed + i)
		return order.CompareRecords(&r, bound) >= 0
	})
}

// finishLoad waits for an input's job, and takes the block in.
func (m *Merge) finishLoad(in *input) error {
	if err := m.wait(&in.job); err != nil {
		return err
	}
	return m.takeIn(in)
}

// finishLoads is finishLoad for all the inputs that have one in progress.
func (m *Merge) finishLoads() (err error) {
	for i := 0; i < len(m.inputs) && err == nil; i++ {
		if in := &m.inputs[i]; in.loading {
			err = m.finishLoad(in)
		}
	}
	return err
}

func (m *Merge) takeIn(in *input) error {
	b := in.next
	in.uncut, in.ended, in.need = in.uncut+b.end-b.cut, b.last, b.Need
	in.loading, in.standsIn = false, false
	if b.Need > 0 {
		m.noteWide(in, b.Head)
	}
	if b.cut == b.end && len(in.blocks) > 0 {
		m.release(in, b)
	} else {
		in.blocks = append(in.blocks, b)
	}
	return m.dropPassed(in)
}

// dropPassed releases the blocks that the reader is done with.
func (m *Merge) dropPassed(in *input) error {
	n := 0
	for ; n < len(in.blocks) && in.blocks[n].passed == in.blocks[n].end; n++ {
		in.passed = in.blocks[n].after
		m.release(in, in.blocks[n])
	}
	if n == 0 {
		return nil
	}
	in.blocks = in.blocks[:copy(in.blocks, in.blocks[n:])]
	// A load from a file gives back what is behind it, on a worker. This is for where none will.
	if m.config.Consume && !in.loading && in.cursor.InMemory() {
		return run.Discard(in.chain, in.passed)
	}
	return nil
}
