package plan

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const mib = 1 << 20

// sorter returns the state of a sorter with one writer and two workers, alone in its share.
func sorter(share int64, runs ...Run) *State {
	s := &State{Rules: Rules{Workers: 2}}
	s.Working, s.Output, s.FoldBuffer = WorkingMemory(100), OutputMemory(100), OutputMemory(100)
	s.Reserved = s.Working + s.Output
	s.Share = max(share, s.Reserved)
	s.Open(0)
	for _, r := range runs {
		r.ID = s.NewID()
		s.Append(0, r)
	}
	s.Held, s.Available = s.InMemory, s.Share-s.InMemory
	return s
}

func inFiles(count int, bytes int64) []Run {
	return slices.Repeat([]Run{{Records: bytes / 100, Bytes: bytes}}, count)
}

func inMemory(count int, bytes int64) []Run {
	return slices.Repeat([]Run{{Records: bytes / 100, Bytes: bytes, Held: bytes}}, count)
}

// An edit changes a state.
type edit func(*State)

func hold(s *State, bytes int64) { s.Held, s.Available = s.Held+bytes, s.Available-bytes }

func withBatch(bytes int64) edit {
	return func(s *State) { s.Lanes[0].Batch = bytes; hold(s, bytes) }
}

func withMerge(bytes int64) edit {
	return func(s *State) { s.Merges = append(s.Merges, OpenMerge{Memory: bytes}); hold(s, bytes) }
}

func neighbourHasAll(s *State) { s.Available = max(s.Reserved-s.Held, 0) }
func spilling(s *State)        { s.Spilling = true }
func folding(s *State)         { s.Folds = true }
func oneJob(s *State)          { s.Jobs = 1 }

// fill is the need of a writer whose open batch is full with some bytes.
func fill(used int64) Need {
	return Need{Kind: Fill, Writer: Writer{Record: 116, Typical: 136, Proven: true, Used: used, Records: int(used / 136), Bytes: used / 136 * 100}}
}

func asked(need Need) Need {
	need.Asked = true
	return need
}

// An outline is the fields of a step that say what happens, without the sizes that are tuned.
type outline struct {
	kind        StepKind
	target      Target
	from, count int // of its runs
	victim      int
	fold        bool
}

func TestNext(t *testing.T) {
	read, release := Need{Kind: Read}, Need{Kind: Release}
	limit := func(n int64) edit { return func(s *State) { s.Limit = n } }
	for name, c := range map[string]struct {
		share int64
		runs  []Run
		edits []edit
		need  Need
		want  outline
	}{
		"a writer gets a batch":             {64 * mib, nil, nil, fill(0), outline{kind: Grant}},
		"a small batch grows":               {64 * mib, nil, []edit{withBatch(64 << 10)}, fill(64 << 10), outline{kind: Grant}},
		"a full batch stays in memory":      {64 * mib, nil, []edit{withBatch(30 * mib)}, fill(30 * mib), outline{kind: Seal, target: ToMemory}},
		"or not, once memory has run out":   {64 * mib, nil, []edit{withBatch(30 * mib), spilling}, fill(30 * mib), outline{kind: Seal, target: ToFile}},
		"neighbours are asked for a share":  {64 * mib, inMemory(2, mib), []edit{neighbourHasAll}, fill(0), outline{kind: Reclaim}},
		"then the largest run is spilled":   {64 * mib, slices.Concat(inMemory(1, mib), inMemory(1, 2*mib)), []edit{neighbourHasAll}, asked(fill(0)), outline{kind: Spill, from: 1, count: 1}},
		"the reservation holds a batch":     {64 * mib, nil, []edit{neighbourHasAll}, asked(fill(0)), outline{kind: Grant}},
		"nobody takes what is being freed":  {64 * mib, nil, []edit{func(s *State) { s.Releasing = 1 }}, fill(0), outline{kind: Wait}},
		"a full list is merged":             {0, inFiles(ReservedRuns+unchargedRuns+1, mib), nil, Need{Kind: Tidy}, outline{kind: Pass, count: -1}},
		"a short one is not":                {0, inFiles(ReservedRuns, mib), nil, Need{Kind: Tidy}, outline{kind: Done}},
		"a top N is trimmed at twice its N": {64 * mib, inMemory(4, mib), []edit{limit(20_000)}, fill(0), outline{kind: Trim}},
		"and not before":                    {64 * mib, inMemory(4, mib), []edit{limit(30_000)}, fill(0), outline{kind: Grant}},
		"nor until its bytes have doubled":  {64 * mib, inMemory(4, mib), []edit{limit(10), func(s *State) { s.Kept = 3 * mib }}, fill(0), outline{kind: Grant}},
		"runs in memory make way for it":    {4 * mib, slices.Concat(inFiles(40, mib), inMemory(15, mib/4)), []edit{limit(10)}, asked(fill(0)), outline{kind: Spill, from: 40, count: 1}},

		"a reader waits for jobs":            {64 * mib, inFiles(9, mib), []edit{oneJob}, read, outline{kind: Wait}},
		"runs that fit are merged at once":   {64 * mib, inFiles(2000, mib), nil, read, outline{kind: Grant}},
		"a chain is one input":               {0, slices.Repeat([]Run{{Records: 9999, Bytes: mib, Follows: true}}, 50), nil, read, outline{kind: Grant}},
		"the reservation holds a merge of 2": {64 * mib, inFiles(2, mib), []edit{neighbourHasAll}, asked(read), outline{kind: Grant}},
		"a pass takes no more than it must":  {1 << 30, inFiles(MaxChains+9, mib), nil, read, outline{kind: Pass, count: 10}},
		"and takes the smallest neighbours":  {1 << 30, slices.Concat(inFiles(MaxChains-1, 2*mib), inFiles(2, mib)), nil, read, outline{kind: Pass, from: MaxChains - 1, count: 2}},
		"and stops short of a large run":     {1 << 30, slices.Concat(inFiles(300, mib), inFiles(1, 1<<40), slices.Repeat(slices.Concat(inFiles(200, mib), inFiles(1, 1<<40)), 30)), nil, read, outline{kind: Pass, count: 300}},
		"a pass folds if there is room":      {1 << 30, inFiles(MaxChains+1, mib), []edit{folding}, read, outline{kind: Pass, count: 2, fold: true}},
		"but not under other iterators":      {1 << 30, inFiles(MaxChains+1, mib), []edit{folding, func(s *State) { s.Shared = true }}, read, outline{kind: Pass, count: 2}},
		"nor within the reservation":         {0, inFiles(50, mib), []edit{folding}, read, outline{kind: Pass, count: -1}},
		"iterators take turns at the memory": {4 * mib, inFiles(150, mib), []edit{withMerge(7 * mib / 2), func(s *State) { s.Iterators, s.Readers = 2, 2 }}, asked(read), outline{kind: Suspend}},
		"until that has wasted too much":     {4 * mib, inFiles(150, mib), []edit{func(s *State) { s.Iterators, s.Wasted = 2, 40*mib }}, read, outline{kind: Pass, count: -1}},
		"or soon would, as runs are short":   {4 * mib, inFiles(150, 50<<10), []edit{func(s *State) { s.Iterators = 2 }}, read, outline{kind: Pass, count: -1}},
		"a ceiling makes a merge smaller":    {64 * mib, inFiles(150, mib), []edit{func(s *State) { s.Ceiling = 2 * mib }}, read, outline{kind: Pass, count: -1}},
		"if the waste pays for the pass":     {64 * mib, inFiles(150, mib), []edit{func(s *State) { s.Ceiling, s.Wasted = 2*mib, 2*mib }}, read, outline{kind: Grant}},
		"a result is cut at its Limit":       {64 * mib, inFiles(9, mib), []edit{limit(100)}, Need{Kind: Cut}, outline{kind: Trim}},
		"a sorter retires with all in files": {64 * mib, inMemory(1, mib), nil, Need{Kind: Retire}, outline{kind: Spill, count: 1}},
		"a neighbour gets the largest merge": {64 * mib, inMemory(1, 9*mib), []edit{withMerge(mib), withMerge(2 * mib)}, release, outline{kind: Suspend, victim: 1}},
		"then the runs in memory":            {64 * mib, inMemory(1, mib), []edit{withBatch(9 * mib)}, release, outline{kind: Spill, count: 1}},
		"once no merge is reading them":      {64 * mib, inMemory(1, mib), []edit{oneJob, func(s *State) { s.Ending = 1 }}, release, outline{kind: Wait}},
		"then the open batch":                {64 * mib, nil, []edit{withBatch(9 * mib), oneJob}, release, outline{kind: Seal, target: ToFile}},
		"then the large buffers":             {64 * mib, nil, []edit{func(s *State) { s.Droppable = mib; hold(s, mib) }}, release, outline{kind: DropExtras}},
		"but no more than it asks for":       {64 * mib, inMemory(3, mib), nil, Need{Kind: Release, Bytes: 3 * mib}, outline{kind: Done}},
		"and never the reservation":          {64 * mib, nil, []edit{withBatch(LeastBatch(0))}, release, outline{kind: Done}},
		"what was never reserved is refused": {0, nil, nil, Need{Kind: Pin, Bytes: 64 * mib}, outline{kind: Refuse}},
	} {
		s := sorter(c.share, c.runs...)
		for _, edit := range c.edits {
			edit(s)
		}
		c.need.Share = s.Share
		step := Next(s, &c.need)
		got := outline{kind: step.Kind, target: step.Target, count: step.Runs.Count, victim: step.Victim, fold: step.Fold}
		if got.count > 0 {
			got.from = s.Index(step.Runs)
		}
		if c.want.count < 0 && got.count >= 2 { // any two or more will do
			got.from, got.count = 0, -1
		}
		assert.Equal(t, c.want, got, name)
		if step.Kind == Grant || step.Kind == Pass || step.Kind == Trim {
			assert.LessOrEqual(t, step.Bytes+step.Merge.Memory, s.Available, name)
		}
	}
}

// What looks idle just after a neighbour has given up its merge is soon wanted back.
func TestAMergeKeepsToItsShareHoweverMuchIsIdle(t *testing.T) {
	s := sorter(4*mib, inFiles(100, 10*mib)...)
	s.Available = 64 * mib
	step := Next(s, &Need{Kind: Read, Share: s.Share})
	require.Equal(t, Grant, step.Kind)
	require.LessOrEqual(t, step.Merge.Memory, s.Share)
}

func TestSplitAllowsAsManyRangesAsFitTogether(t *testing.T) {
	for _, c := range []struct {
		runs   int
		output int64
		want   int
	}{{10, OutputSize, 16}, {600, OutputSize, 4}, {10, 8 * mib, 4}, {2000, OutputSize, 1}} {
		s := sorter(64*mib, inFiles(c.runs, 64*mib)...)
		step := Next(s, &Need{Kind: Split, Share: s.Share, Readers: 16, Bytes: c.output})
		assert.Equal(t, Step{Kind: Done, Count: c.want}, step, "%+v", c)
	}
}

func TestTheCeilingHalvesWhileASorterThrashes(t *testing.T) {
	s := sorter(64*mib, inFiles(100, mib)...)
	for _, c := range []struct{ delivered, wasted, held, want int64 }{
		{0, 10 * mib, 16 * mib, 0},
		{0, 10 * mib, 16 * mib, 8 * mib},
		{0, 8 * mib, 8 * mib, 4 * mib},
		{200 * mib, 0, 4 * mib, 0},
	} {
		s.NoteClosed(c.delivered, c.wasted)
		s.NotePressed(c.held)
		require.Equal(t, c.want, s.Ceiling, "%+v", c)
	}
}

func TestRunsStayInOrderOfWriterAndThenOfAge(t *testing.T) {
	for _, closing := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}, {1, 2, 0}} {
		var l List
		for writer := range 3 {
			l.Open(writer)
		}
		for _, id := range []RunID{20, 10, 1, 11, 21, 12} {
			l.Append(int(id/10), Run{ID: id, Records: 1, Held: 1})
		}
		window := windowOf(l.Lane(1), 1, 3)
		for _, writer := range closing {
			l.Close(writer)
			l.Check()
		}
		l.Replace(window, Run{ID: 13, Records: 2})
		l.Check()
		var ids []RunID
		for _, r := range l.Lanes[0].Runs {
			ids = append(ids, r.ID)
		}
		require.Equal(t, []RunID{1, 10, 13, 20, 21}, ids)
	}
}

// Offsets in a batch have 32 bits, and its sort does not look at the context.
func TestABatchIsBoundedWhateverTheBudget(t *testing.T) {
	for _, folding := range []bool{false, true} {
		s, need := sorter(1<<40), fill(0)
		s.Spilling, s.Partitioned = true, !folding
		if folding {
			need = fill(400 * mib)
			need.Writer.Records, need.Writer.Folding = 1000, true
			withBatch(400 * mib)(s)
		}
		need.Share, need.Writer.Typical = s.Share, mib
		step := Next(s, &need)
		require.Equal(t, Grant, step.Kind)
		require.LessOrEqual(t, step.Bytes, int64(1<<31-1))
	}
}

func TestRunsInMemoryMakeWayForEveryBatch(t *testing.T) {
	s := sorter(64*mib, inMemory(11, 4*mib)...)
	s.Spilling, s.Jobs = true, 2
	hold(s, 2*cachedBatch)
	need := asked(fill(0))
	need.Share = s.Share
	assert.Equal(t, Spill, Next(s, &need).Kind, "the writer could fill a third batch while two are written")
}

func TestAMapTaskSpillsItsRunsOnlyForTheSakeOfItsPartitions(t *testing.T) {
	for decent, want := range map[int64]StepKind{mib: Grant, 512 * mib: Spill} {
		s := sorter(128*mib, inMemory(12, 8*mib)...)
		s.Spilling, s.Partitioned, s.DecentBatch = true, true, decent
		need := asked(fill(0))
		need.Share = s.Share
		assert.Equal(t, want, Next(s, &need).Kind, "a decent batch has %d bytes", decent)
	}
}
