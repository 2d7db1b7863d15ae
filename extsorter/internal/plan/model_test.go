package plan_test

import (
	"cmp"
	"fmt"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/record"
)

// A workload is a sort of records that have one size and random keys, alone in its budget.
type workload struct {
	budget, input int64
	// writers take turns, a batch at a time. One is the sorter's own.
	writers, workers int
	// slow says that the files are not in the page cache.
	slow bool
}

// recordSize is that of a key and its value in every workload.
const recordSize = 96

// A forecast is what the model says that a sort costs.
type forecast struct {
	runs, passes int   // as in extsorter.Stats
	written      int64 // in all passes; as much is read
	// chains is the number of inputs of the last merge, and readSize that of its reads.
	chains, readSize int
}

// A model stands in for the controller. It carries out the planner's steps on sizes alone, and
// finishes each job at once. It panics at a step that takes memory which is not there.
type model struct {
	workload
	plan.State
	forecast

	// pinned is what the sorter holds apart from its batches, runs, buffers and merges.
	pinned, batches int64
	readSets        plan.Buffers
	// trips has how often a run's records have been read from a file, where that is not 0.
	trips map[plan.RunID]int
	steps int
}

func newModel(w workload) *model {
	m := &model{workload: w, trips: map[plan.RunID]int{}}
	m.Rules = plan.Rules{Workers: w.workers, WriteOverhead: run.Use{Writing: true}.Overhead(), ReadOverhead: run.Use{}.Overhead()}
	const widest = record.Header + recordSize
	m.Share, m.Reserved = w.budget, extsorter.Options{MaxRecordSize: recordSize}.LeastMemory()
	m.Working, m.Output = plan.WorkingMemory(widest), plan.OutputMemory(widest)
	m.pinned = m.Reserved - m.Working - m.Output
	m.Open(0)
	return m
}

// simulate sorts a workload, up to the opening of its last merge.
func simulate(w workload) forecast {
	m := newModel(w)
	writers := []*modelWriter{{left: w.input / recordSize}}
	if w.writers > 1 {
		writers = nil
		for id := 1; id <= w.writers; id++ {
			writers = append(writers, &modelWriter{id: id, left: w.input / recordSize / int64(w.writers)})
			m.pinned, m.Reserved = m.pinned+plan.WriterMemory, m.Reserved+plan.WriterMemory
			m.Open(id)
		}
	}
	for more := true; more; {
		more = false
		for _, writer := range writers {
			if writer.left > 0 {
				m.fill(writer, writers)
				more = true
			}
		}
	}
	for _, writer := range writers {
		m.close(writer, writers)
	}
	if w.writers > 1 {
		m.Close(0)
	}
	m.Check()
	m.read()
	return m.forecast
}

// A modelWriter has some records in its open batch, and some left to add.
type modelWriter struct {
	id            int
	records, left int64
	proven        bool
}

// inBatch is what a record takes in a batch, with its offset and two pairs.
const inBatch = recordSize + record.OffsetSize + plan.PairMemory

func (w *modelWriter) need() *plan.Need {
	w.proven = w.proven || w.records > 0
	return &plan.Need{Kind: plan.Fill, Writer: plan.Writer{
		ID: w.id, Record: record.Header + recordSize, Typical: inBatch, Proven: w.proven,
		Records: int(w.records), Used: w.records * inBatch, Bytes: w.records * recordSize,
	}}
}

// fill gets a writer a new or a larger batch, and fills it.
func (m *model) fill(w *modelWriter, all []*modelWriter) {
	grant := m.satisfy(w.need(), all)
	m.take(grant.Bytes)
	m.setBatch(w.id, grant.Bytes)
	m.addWriteSets(grant.Writes)
	added := min(min(grant.Bytes/inBatch, int64(grant.Count))-w.records, w.left)
	w.records, w.left = w.records+added, w.left-added
}

func (m *model) close(w *modelWriter, all []*modelWriter) {
	need := w.need()
	need.Writer.Record, need.Writer.Last = 0, 1
	m.satisfy(need, all)
	m.Close(w.id)
	if w.id > 0 {
		m.pinned, m.Reserved = m.pinned-plan.WriterMemory, m.Reserved-plan.WriterMemory
		m.satisfy(&plan.Need{Kind: plan.Tidy}, all)
	}
}

func (m *model) read() {
	m.WriteSets, m.Iterators, m.Readers = 0, 1, 1
	m.satisfy(&plan.Need{Kind: plan.Pin, Bytes: m.Output}, nil)
	m.pinned, m.Output = m.pinned+m.Output, 0
	grant := m.satisfy(&plan.Need{Kind: plan.Read}, nil)
	m.take(grant.Merge.Memory)
	m.addReadSets(grant.Reads)
	files := 0
	for _, r := range m.Lanes[0].Runs {
		if r.Follows {
			continue
		}
		if m.chains++; r.Held == 0 {
			files++
		}
	}
	m.readSize = min(grant.Merge.BlockSize, cmp.Or(m.readSets.Size, run.LeastIO))
	if grant.Merge.Ahead > 0 { // as readahead.Group.Allow divides it
		m.readSize = int(min(grant.Merge.Ahead/int64(files)*4/5&^(4<<10-1), 1<<20))
	}
}

// satisfy is the controller's loop. It returns the step that meets the need.
func (m *model) satisfy(need *plan.Need, writers []*modelWriter) plan.Step {
	need.Share = m.budget
	for start := m.steps; m.steps-start < 1<<20; m.steps++ {
		m.observe()
		step := plan.Next(&m.State, need)
		m.Spilling = m.Spilling || step.Short
		switch step.Kind {
		case plan.Grant, plan.Done:
			return step
		case plan.Reclaim:
			need.Asked = true // there is no neighbour to ask
		case plan.Seal:
			m.seal(&step, writers[max(step.Writer-1, 0)])
		case plan.Spill:
			m.addWriteSets(step.Writes)
			spilled := m.In(step.Runs)[0]
			spilled.Held = 0
			m.Replace(step.Runs, spilled)
			m.noteWritten(&spilled)
		case plan.Pass:
			m.pass(&step)
		case plan.DropExtras:
			m.WriteSets, m.ReadSets, m.readSets = 0, 0, plan.Buffers{}
		default: // with no job running there is nothing to wait for, and a Refuse is always a fault
			panic(fmt.Sprintf("%+v for %+v in %+v", step, need, m.Memory))
		}
	}
	panic(fmt.Sprintf("a million steps have not met %+v", need))
}

// observe does the budget's bookkeeping.
func (m *model) observe() {
	memory := m.Memory
	memory.Held = m.pinned + m.batches + m.InMemory + m.WriteSets + m.ReadSets
	// The list is charged only if the memory is idle.
	if charge := m.ListCharge(); charge <= max(m.budget-max(memory.Held, m.Reserved), m.ListHeld) {
		memory.ListHeld = charge
	}
	memory.Share = m.budget - memory.ListHeld
	memory.Available, memory.Droppable = memory.Share-memory.Held, m.WriteSets+m.ReadSets
	m.SetMemory(memory)
}

func (m *model) fits(bytes int64) bool {
	m.observe()
	return bytes <= m.Available
}

func (m *model) take(bytes int64) {
	if !m.fits(bytes) {
		panic(fmt.Sprintf("a step takes %d bytes in %+v", bytes, m.Memory))
	}
}

func (m *model) setBatch(writer int, bytes int64) {
	lane := m.Lane(writer)
	m.batches, lane.Batch = m.batches+bytes-lane.Batch, bytes
}

func (m *model) addWriteSets(b plan.Buffers) {
	if bytes := int64(b.Count) * (run.Use{Writing: true}).Memory(b.Size); m.WriteSets == 0 && m.fits(bytes) {
		m.WriteSets = bytes
	}
}

func (m *model) addReadSets(b plan.Buffers) {
	if bytes := int64(b.Count) * (run.Use{}).Memory(b.Size); m.ReadSets == 0 && bytes > 0 && m.fits(bytes) {
		m.ReadSets, m.readSets = bytes, b
	}
}

func (m *model) seal(step *plan.Step, w *modelWriter) {
	r := plan.Run{ID: m.NewID(), Records: w.records, Bytes: w.records * recordSize, Whole: true}
	switch step.Target {
	case plan.InPlace:
		r.Held = w.records * (inBatch - plan.PairMemory)
	case plan.ToMemory:
		m.take(r.Bytes)
		r.Held = r.Bytes
	case plan.ToFile:
		m.addWriteSets(step.Writes)
		m.noteWritten(&r)
	}
	m.Append(w.id, r)
	m.setBatch(w.id, 0)
	w.records = 0
}

func (m *model) pass(step *plan.Step) {
	m.take(step.Merge.Memory)
	m.NoteOpened(m.In(step.Runs))
	m.addReadSets(step.Reads)
	m.addWriteSets(step.Writes)
	merged, trips := plan.Run{ID: m.NewID(), Whole: true}, 0
	for _, r := range m.In(step.Runs) {
		merged.Records, merged.Bytes = merged.Records+r.Records, merged.Bytes+r.Bytes
		if r.Held == 0 {
			trips = max(trips, m.trips[r.ID]+1)
		}
		delete(m.trips, r.ID)
	}
	if trips > 0 {
		m.trips[merged.ID] = trips
	}
	if step.Target == plan.ToMemory {
		merged.Held = merged.Bytes
	} else {
		m.noteWritten(&merged)
	}
	if after := m.After(step.Runs); after != nil {
		after.Follows = false
	}
	m.Replace(step.Runs, merged)
}

func (m *model) noteWritten(r *plan.Run) {
	trips := m.trips[r.ID]
	if trips == 0 {
		m.runs++
	}
	m.passes, m.written, m.Slow = max(m.passes, trips+1), m.written+r.Bytes, m.slow
}
