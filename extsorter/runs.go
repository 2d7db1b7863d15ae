package extsorter

import (
	"slices"

	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/memory"
)

// A runTable has the runs that the planner's list names. The controller's lock guards it.
type runTable struct {
	byID map[plan.RunID]*run.Run
	// largest is at least the size of any of their records, as an entry.
	largest int
	// indexes is what the cached indexes of those in files hold.
	indexes int64
	// The list is charged to a consumer of its own, so that it leaves the reservation whole.
	mem     *memory.Consumer // nil until there is something to charge
	charged int64
}

// charge charges for the list from idle memory. The planner keeps it from growing much beyond that.
func (t *runTable) charge(c *controller) {
	s, need := c.s, c.state.ListCharge()
	if need > 0 && t.mem == nil && !s.status.closed.Load() {
		// With no reservation this does not wait, and fails only if the task is closed.
		t.mem, _ = s.task.NewConsumer(s.status.ctx, memory.ConsumerOptions{Name: "list of runs", Spiller: memory.SpillFunc(s.spillFor)})
	}
	switch {
	case t.mem == nil || need == t.charged:
	case need < t.charged:
		t.mem.Release(t.charged - need)
		t.charged = need
	case t.mem.TryAcquire(need - t.charged):
		t.charged = need
	}
}

// describe gives a run a name, unless it has one, and returns what the planner needs to know of it.
func (c *controller) describe(r *run.Run, id plan.RunID, follows bool) plan.Run {
	if id == 0 {
		id = c.state.NewID()
	}
	t := &c.runs
	if t.byID == nil {
		t.byID = map[plan.RunID]*run.Run{}
	}
	t.byID[id], t.largest = r, max(t.largest, r.Largest)
	size := r.Size()
	size.ID, size.Follows = id, follows || c.s.order.Unordered
	return size
}

// runsOf returns the runs that some of the planner's stand for.
func (t *runTable) runsOf(sizes []plan.Run) []*run.Run {
	runs := make([]*run.Run, len(sizes))
	for i := range sizes {
		runs[i] = t.byID[sizes[i].ID]
	}
	return runs
}

// allRuns returns a copy of the whole list.
func (c *controller) allRuns() (sizes []plan.Run) {
	for i := range c.state.Lanes {
		sizes = append(sizes, c.state.Lanes[i].Runs...)
	}
	return sizes
}

// setBusy keeps everyone else from all the runs, or lets them in again.
func (c *controller) setBusy(busy bool) {
	for i := range c.state.Lanes {
		markBusy(c.state.Lanes[i].Runs, busy)
	}
}

func markBusy(runs []plan.Run, busy bool) {
	for i := range runs {
		runs[i].Busy = busy
	}
}

// made is the runs that a job has made, each of which follows the one before. Mostly there is one.
type made []*run.Run

// replace puts new runs in the place of a window, and after them what is left of its own.
func (c *controller) replace(window plan.Window, runs made) {
	old := c.state.In(window)
	next := make([]plan.Run, 0, 2)
	for i, r := range runs {
		next = append(next, c.describe(r, 0, i > 0))
	}
	// If c follows b and b follows a, c still follows a once b is gone. Nothing follows a new run.
	follows := len(runs) == 0
	for _, size := range old {
		r := c.runs.byID[size.ID]
		follows = follows && size.Follows
		if r == nil || r.Left() == 0 {
			delete(c.runs.byID, size.ID)
			continue
		}
		next, follows = append(next, c.describe(r, size.ID, follows)), true
	}
	if after := c.state.After(window); after != nil && !c.s.order.Unordered {
		after.Follows = after.Follows && follows
	}
	c.state.Replace(window, next...)
	c.afterChange()
}

// refresh notes what has been discarded or cut off from some runs, and lets others have them.
func (c *controller) refresh(sizes []plan.Run) {
	for _, window := range c.state.WindowsOf(sizes) {
		c.replace(window, nil)
	}
}

func (c *controller) afterChange() {
	if c.runs.indexes > 0 {
		c.runs.countIndexes()
	}
	c.runs.charge(c)
	if race.Enabled && !c.s.status.failed() {
		c.state.Check()
	}
}

func (t *runTable) countIndexes() {
	t.indexes = 0
	for _, r := range t.byID {
		if !r.InMemory() {
			t.indexes += r.IndexMemory()
		}
	}
}

func (t *runTable) dropIndexes() {
	if t.indexes == 0 {
		return
	}
	for _, r := range t.byID {
		if !r.InMemory() {
			r.DropIndex()
		}
	}
	t.indexes = 0
}

// clear frees the runs in memory. Those in files go with their files.
func (t *runTable) clear(c *controller) {
	for _, r := range t.byID {
		if r.InMemory() {
			_ = r.Free() // only a file can fail
		}
	}
	clear(t.byID)
	t.largest = 0
	c.state.Clear()
	t.charge(c)
}

// movePlaces moves a reader's places in some runs to the run that a pass has made of them, and to
// what it has left of them. Starts are where the runs began before the pass.
//
// A reader's places are a cut of the merged order. So the number of records before the cut in the
// new run is the sum of those before it in each of the old.
func movePlaces(places []run.Position, from int, old []*run.Run, starts []int64, runs made) []run.Position {
	var before int64
	for i := range old {
		before += places[from+i].Record - starts[i]
	}
	var moved []run.Position
	for _, r := range runs {
		moved, before = append(moved, run.At(min(before, r.Records))), max(before-r.Records, 0)
	}
	for i, r := range old {
		if r.Left() > 0 {
			moved = append(moved, run.Later(places[from+i], r.Start))
		}
	}
	return slices.Replace(places, from, from+len(old), moved...)
}
