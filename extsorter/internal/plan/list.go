package plan

import (
	"math"
	"slices"
	"sort"
)

// A List is a sorter's runs, in the order that decides ties: by writer, and then by age.
//
// It is cut into lanes. Each open writer has one, and puts its next run at the end of it.
// A pass merges neighbours within one lane, which keeps the sort stable. Say that writer 1 has
// made runs a and b, and writer 2 has made c and d:
//
//	a b | c d     a pass may merge a with b, or c with d, but not b with c,
//	ab e | cd     because writer 1 may yet make e, whose ties come before c's.
//
// When a writer closes, its lane joins the next. So at the end there is one lane.
type List struct {
	Lanes []Lane
	Totals
	// Writers is the number of lanes that have one.
	Writers int
	lastID  RunID
}

// Totals add up some runs.
type Totals struct {
	Runs           int
	Records, Bytes int64
	// InMemory is what those in memory hold.
	InMemory int64
	// Promised is what jobs that are making runs in memory will take.
	Promised int64
}

func (t *Totals) add(r *Run, sign int64) {
	t.Runs += int(sign)
	t.Records += sign * r.Records
	t.Bytes += sign * r.Bytes
	t.InMemory += sign * r.Held
	t.Promised += sign * r.Promised
}

// A Lane is the runs of one open writer, after those of the closed writers just before it.
type Lane struct {
	// Writer is the ID of the open writer, or NoWriter for a last lane that has none.
	Writer int
	Runs   []Run
	// InMemory is what its runs in memory hold, and Batch what the writer's open batch does.
	InMemory, Batch int64
	// Trimmed says that a Trim has cut its runs, and they have not been merged since.
	Trimmed bool
}

// NoWriter is above every writer's ID.
const NoWriter = math.MaxInt

// A RunID names a run, from when its batch is sealed. A spill keeps it.
type RunID int64

// A Run is the size of a sorted run.
type Run struct {
	ID RunID
	// Records and Bytes are what is left of it, as it lies in blocks.
	Records, Bytes int64
	// Held is its memory, or 0 if it is in a file. Promised is for a run that is being made.
	Held, Promised int64
	// Widest is the size of a buffer for its widest record, if that needs more than a block.
	Widest int32
	// Follows says that no record here comes before any of the run before. Runs that follow
	// each other are a chain, which is one input of a merge.
	Follows bool
	// Whole says that Records and Bytes are exact, since nothing has been cut off it.
	Whole bool
	// Busy says that a job has it, and nobody else may look at its records.
	Busy bool
}

// A Window is neighbouring runs. It stays valid while they are busy.
type Window struct {
	writer int // the lane that they were in
	first  RunID
	Count  int
}

// Writer returns the ID to find the window's lane by.
func (w Window) Writer() int { return w.writer }

func windowOf(lane *Lane, from, to int) Window {
	if from == to {
		return Window{writer: lane.Writer}
	}
	return Window{lane.Writer, lane.Runs[from].ID, to - from}
}

// Open gives a writer a lane. Its ID must be above all before it.
func (l *List) Open(writer int) {
	l.Writers++
	if last := len(l.Lanes) - 1; last >= 0 && l.Lanes[last].Writer == NoWriter {
		l.Lanes[last].Writer = writer
		return
	}
	l.Lanes = append(l.Lanes, Lane{Writer: writer})
}

// Close joins a writer's lane to the next.
func (l *List) Close(writer int) {
	l.Writers--
	i := l.find(writer)
	closed := &l.Lanes[i]
	if i == len(l.Lanes)-1 {
		closed.Writer, closed.Batch = NoWriter, 0
		return
	}
	next := &l.Lanes[i+1]
	next.InMemory += closed.InMemory
	// The longer list is the likelier to have room for the other.
	if len(closed.Runs) > len(next.Runs) {
		next.Runs = append(closed.Runs, next.Runs...)
	} else {
		next.Runs = slices.Insert(next.Runs, 0, closed.Runs...)
	}
	l.Lanes = slices.Delete(l.Lanes, i, i+1)
}

func (l *List) find(writer int) int {
	return sort.Search(len(l.Lanes)-1, func(i int) bool { return l.Lanes[i].Writer >= writer })
}

// Lane returns the lane that has a writer's runs.
func (l *List) Lane(writer int) *Lane { return &l.Lanes[l.find(writer)] }

// NewID returns the name for a new run.
func (l *List) NewID() RunID {
	l.lastID++
	return l.lastID
}

// Append puts a run at the end of a writer's lane.
func (l *List) Append(writer int, r Run) Window {
	lane := l.Lane(writer)
	lane.Runs, lane.InMemory = append(lane.Runs, r), lane.InMemory+r.Held
	l.add(&r, +1)
	return windowOf(lane, len(lane.Runs)-1, len(lane.Runs))
}

// locate searches from the end, where most jobs work.
func (l *List) locate(w Window) (lane *Lane, from int) {
	lane = l.Lane(w.writer)
	from = len(lane.Runs) - w.Count
	for w.Count > 0 && lane.Runs[from].ID != w.first {
		from--
	}
	return lane, from
}

// In returns the runs of a window, whose Busy and Follows may be changed.
func (l *List) In(w Window) []Run {
	lane, from := l.locate(w)
	return lane.Runs[from : from+w.Count]
}

// Index returns where a window starts in its lane.
func (l *List) Index(w Window) int {
	_, from := l.locate(w)
	return from
}

// After returns the run that comes after a window in its lane, or nil.
func (l *List) After(w Window) *Run {
	lane, from := l.locate(w)
	if from+w.Count == len(lane.Runs) {
		return nil
	}
	return &lane.Runs[from+w.Count]
}

// WindowsOf returns where some runs are, which were next to each other in the whole list. Writers
// may since have put others among them.
func (l *List) WindowsOf(runs []Run) (windows []Window) {
	for i := range l.Lanes {
		lane := &l.Lanes[i]
		for from := 0; from < len(lane.Runs) && len(runs) > 0; from++ {
			to := from
			for ; to < len(lane.Runs) && len(runs) > 0 && lane.Runs[to].ID == runs[0].ID; to++ {
				runs = runs[1:]
			}
			if to > from {
				windows, from = append(windows, windowOf(lane, from, to)), to
			}
		}
	}
	return windows
}

// Check panics if the totals are not those of the runs.
func (l *List) Check() {
	var totals Totals
	for i := range l.Lanes {
		lane, before := &l.Lanes[i], totals.InMemory
		for j := range lane.Runs {
			totals.add(&lane.Runs[j], +1)
			if r := &lane.Runs[j]; !r.Busy && r.Records == 0 {
				panic("plan: the list has an empty run")
			}
		}
		if lane.InMemory != totals.InMemory-before || i > 0 && l.Lanes[i-1].Writer >= lane.Writer {
			panic("plan: a lane is out of order, or its total is wrong")
		}
	}
	if totals != l.Totals {
		panic("plan: the totals of the list are wrong")
	}
}

// Whole returns a lane as a window.
func (lane *Lane) Whole() Window { return windowOf(lane, 0, len(lane.Runs)) }

// Replace puts runs in the place of a window.
func (l *List) Replace(w Window, runs ...Run) {
	lane, from := l.locate(w)
	for i := range w.Count {
		l.add(&lane.Runs[from+i], -1)
		lane.InMemory -= lane.Runs[from+i].Held
	}
	for i := range runs {
		l.add(&runs[i], +1)
		lane.InMemory += runs[i].Held
	}
	lane.Runs = slices.Replace(lane.Runs, from, from+w.Count, runs...)
}

// Clear forgets the runs and the open batches, and keeps the lanes.
func (l *List) Clear() {
	for i := range l.Lanes {
		l.Lanes[i] = Lane{Writer: l.Lanes[i].Writer, Runs: l.Lanes[i].Runs[:0]}
	}
	l.Totals = Totals{}
}

// ChainEnd returns the end of the chain that starts with run i.
func ChainEnd(runs []Run, i int) int {
	for i++; i < len(runs) && runs[i].Follows; {
		i++
	}
	return i
}
