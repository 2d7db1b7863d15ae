package plan

import (
	"math/bits"
	"slices"

	"github.com/tungsort/tungsort/page"
)

// This file plans for writers: how large their batches are, and where each run goes.

// BenchmarkSorter in the root package chose these.
const (
	// smallBatch is what a writer starts with. A batch grows by growthFactor at a time.
	smallBatch, growthFactor = 256 << 10, 8
	// minParallelBatch is the least batch that is worth a goroutine.
	minParallelBatch = 2 << 20
	// cachedBatch fits the last cache. Batches double from there after every doubleEvery
	// runs, so that even a huge input makes few.
	cachedBatch, doubleEvery = 8 << 20, 64
	// maxBatch and maxBatchRecords bound a radix sort, which does not look at the context.
	maxBatch, maxBatchRecords = 1 << 30, 1 << 21
	// minTopBatch is the fewest records that a top N sorts at once.
	minTopBatch = 1 << 12
	// wideRecord is the mean size from which copying records into order costs more than it saves.
	wideRecord = 256
	// manyRuns are worth making longer in any budget.
	manyRuns = 256
	// maxIO stays in the cache while it is filled, summed and written.
	minIO, maxIO = 32 << 10, 256 << 10
)

// A division is how a sorter shares its room among batches.
type division struct {
	room, quota int64
	// batches may be in memory at once, and writers of them are being filled.
	batches, writers int
	writes           Buffers
	// longRuns says that runs collect in memory, and are merged on their way to a file.
	longRuns bool
}

func (p *planner) divide() division {
	d := division{room: p.room() + p.Output, writers: p.Writers}
	if first := &p.Lanes[0]; first.Writer == 0 && first.Batch == 0 && p.need.Writer.ID != 0 {
		d.writers-- // a sorter with writers seldom takes records itself
	}
	d.writers = max(d.writers, 1)
	// One batch more than workers lets a worker go straight on to the next.
	d.batches = d.writers
	if p.Workers > d.writers {
		d.batches = max(int(min(d.room/minParallelBatch, int64(p.Workers+1))), d.writers)
	}
	d.writes = p.writeBuffers(d.room/8, min(d.batches, max(p.Workers, d.writers)))
	d.room -= p.writeMemory(d.writes)

	d.quota = d.room / int64(d.batches)
	d.longRuns = p.wantsLongRuns(&d)
	ample := max(cachedBatch<<min(p.Runs/doubleEvery, 16), p.DecentBatch)
	switch {
	case p.SpillAfter > 0:
	case d.longRuns:
		// Runs cannot have what batches take, so those are small, but still worth a goroutine.
		d.quota = min(d.room/int64(8*d.writers), max(d.room/20, minParallelBatch/4*3), cachedBatch)
	case p.Spilling && p.Slow:
	case p.Spilling: // the runs in memory stay there, if the batches leave them room
		d.quota = min(d.quota, ample)
	case p.Limit > 0:
		d.quota = min(d.quota/8, cachedBatch)
	default: // until memory runs out, most of it is for runs
		d.quota = min(d.quota/4, ample)
	}
	d.quota = max(min(d.quota, maxBatch), min(2*StageSize, d.room))
	return d
}

// wantsLongRuns reports whether runs should be as long as the room, and not one batch each. That
// costs a merge on the way to the disk, so it starts only when more runs would make reads small.
func (p *planner) wantsLongRuns(d *division) bool {
	many := int64(p.Runs) >= min(d.room/decentAhead, manyRuns)
	return p.Spilling && p.Slow && many && p.SpillAfter == 0 && p.Limit == 0 && d.room/int64(d.writers) >= 4*minParallelBatch
}

// writeBuffers sizes up to count sets so that they fit in room.
func (p *planner) writeBuffers(room int64, count int) Buffers {
	return sizeBuffers(room, count, p.WriteOverhead)
}

func (p *planner) writeMemory(b Buffers) int64 { return b.memory(p.WriteOverhead) }

func sizeBuffers(room int64, count int, overhead int64) Buffers {
	b := Buffers{Size: maxIO, Count: count}
	for b.Size > minIO && b.memory(0) > room {
		b.Size /= 2
	}
	b.Count = int(max(min(int64(count), room/Buffers{b.Size, 1}.memory(overhead)), 0))
	return b
}

// memory bounds what the sets take. One for writing has a quarter more for its index.
func (b Buffers) memory(overhead int64) int64 {
	return int64(b.Count) * (int64(page.Round(b.Size+b.Size/4)) + overhead)
}

// BatchRecords returns the most records in a batch.
func (r *Rules) BatchRecords() int {
	most := maxBatchRecords
	if r.SpillAfter > 0 {
		most = min(most, r.SpillAfter)
	}
	if r.Limit > 0 && r.Limit < maxBatchRecords {
		// A small batch soon gives a bound, which keeps most records out of the next.
		most = min(most, max(2*int(r.Limit), minTopBatch))
	}
	return most
}

func (p *planner) fill() Step {
	w, d := &p.need.Writer, p.divide()
	if p.Lane(w.ID).Batch > 0 {
		if step, ok := p.grow(&d); ok {
			return step
		}
		return p.seal(&d)
	}
	if step, due := p.shortenList(); due {
		return step
	}
	if w.Record == 0 {
		return Step{Kind: Done}
	}
	if step, due := p.keepTop(&d); due {
		return step
	}
	if step, due := p.spillMerged(&d); due {
		return step
	}
	return p.newBatch(&d)
}

// batchFor returns the size of a batch that should come to hold some bytes. It is no larger
// than the records that it may have need.
func (p *planner) batchFor(bytes int64) int64 {
	w, records := &p.need.Writer, int64(p.BatchRecords())
	if w.Last > 0 {
		records = min(records, int64(w.Records+w.Last))
	}
	return max(min(bytes, LeastBatch(0)+records*(w.Typical+w.Typical/4)), LeastBatch(w.Record))
}

// grow moves the open batch's records to a larger one, unless they are half of the most that
// a batch may have. That also serves to change the batch's layout.
func (p *planner) grow(d *division) (Step, bool) {
	w, most := &p.need.Writer, d.quota
	if w.Folding && p.Limit == 0 {
		// One large batch has the best chance to fold its way out of a spill.
		most = min(d.room/int64(d.writers), maxBatch)
	}
	least := w.Used + w.Used/2 + LeastBatch(w.Record)
	if w.Record == 0 || p.need.Refused || w.Records >= p.BatchRecords() || 2*w.Used > most || least > most {
		return Step{}, false
	}
	want := max(growthFactor*w.Used, smallBatch)
	if 2*want > d.quota {
		// Beyond its quota a batch only doubles, so that what it leaves empty forces no spill.
		want = max(d.quota, 2*w.Used)
	}
	want = max(p.batchFor(min(want, most)), least)
	if step, ok := p.ask(want); ok {
		return step, true
	}
	return Step{Kind: Grant, Bytes: min(want, p.free()), Count: p.BatchRecords()}, p.free() >= least
}

// seal ends a writer's own batch.
func (p *planner) seal(d *division) Step {
	w := &p.need.Writer
	step := Step{Kind: Seal, Writer: w.ID, Target: ToMemory, PageSize: p.runPageSize(d, w.Bytes), Writes: d.writes}
	closing := w.Record == 0 && w.Last > 0
	step.Background = !closing && p.Workers-p.Passes > 1 && p.Jobs-p.Passes < d.batches-d.writers
	wellFilled := p.Limit == 0 && !p.Partitioned && 4*w.Used >= 3*p.Lane(w.ID).Batch
	switch {
	case p.SpillAfter > 0 && w.Records >= p.SpillAfter:
		step.Target = ToFile
	case closing && p.Runs == 0 && p.Writers == 1:
		step.Target = InPlace // it is the whole output
	case p.Spilling && !closing && !d.longRuns:
		step.Target = ToFile
	case wellFilled && !d.longRuns && w.Bytes >= wideRecord*int64(w.Records):
		step.Target = InPlace
	case p.free()-p.Promised >= w.Bytes:
	default:
		return p.sealWithoutRoom(d, step)
	}
	return step
}

// sealWithoutRoom is for a batch whose run should stay in memory, but has no room there.
func (p *planner) sealWithoutRoom(d *division, step Step) Step {
	w := &p.need.Writer
	if reclaim, ok := p.ask(w.Bytes + p.Promised); ok {
		return reclaim
	}
	switch {
	case p.Jobs > 0 && (d.longRuns || !p.Spilling):
		return Step{Kind: Wait}
	case d.longRuns || w.Record == 0 && (p.Writers == 1 || w.Last > 0 && !p.Spilling):
		step.Target = InPlace
	default:
		step.Target, step.Short = ToFile, true
	}
	return step
}

// runPageSize returns the size of the pages of a run in memory. Whole pages are freed as
// a pass consumes them or a Trim cuts them off, so both want small ones.
func (p *planner) runPageSize(d *division, bytes int64) int {
	size := int64(HugePage)
	switch {
	case p.Limit > 0:
		size = d.room / int64(max(256, 16*d.writers))
	case d.longRuns:
		size = d.quota / 32
	case bytes < HugePage:
		size = 2 * bytes
	}
	return 1 << (bits.Len64(uint64(min(max(size, 4<<10), HugePage))) - 1)
}

// newBatch gives a writer a batch of its quota, or half of that rather than end another's.
func (p *planner) newBatch(d *division) Step {
	w, want := &p.need.Writer, d.quota
	if !w.Proven || w.Folding {
		want = min(want, smallBatch)
	}
	if !w.Proven && w.ID == 0 { // if the sort ends in this batch, it lies in the reservation
		want = min(want, p.Working+p.Output)
	}
	want = p.batchFor(want)
	grant := Step{Kind: Grant, Bytes: min(want, p.free()), Count: p.BatchRecords()}
	ample := want
	if p.Spilling {
		// Large buffers to write with are now worth more than runs in memory.
		grant.Writes = d.writes
		ample += max(p.writeMemory(d.writes)-p.WriteSets-int64(d.writes.Count)*int64(d.writes.Size/4), 0)
	}
	if p.free() >= ample {
		return grant
	}
	if step, ok := p.ask(ample); ok {
		return step
	}
	if p.Jobs > 0 && (!p.Spilling || d.longRuns && p.Passes > 0) {
		return Step{Kind: Wait}
	}
	// Runs in memory make way until all the batches fit, or workers would idle while one is filled.
	if step, ok := p.spill(max(d.batches-d.writers+1, p.Workers)); ok {
		step.Short, step.Writes = true, d.writes
		return step
	}
	if p.Jobs > 0 && p.free() < want {
		return Step{Kind: Wait}
	}
	return p.orElse(max(want/2, LeastBatch(w.Record)), want, grant)
}

// spillMerged starts a pass from memory to a file once memory is nearly full. The pass frees
// pages as it goes, and writers fill them again, so each run is nearly as long as the room.
func (p *planner) spillMerged(d *division) (Step, bool) {
	if !d.longRuns || p.Passes > 0 || p.free()-p.Promised > 2*d.quota*int64(d.writers)+d.room/16 {
		return Step{}, false
	}
	var best *Lane
	for i := range p.Lanes {
		if best == nil || p.Lanes[i].InMemory > best.InMemory {
			best = &p.Lanes[i]
		}
	}
	from, to := mostInMemory(best.Runs)
	if to-from < 2 {
		return Step{}, false
	}
	// An older run that lies among files can join no pass, and would keep every later run short.
	if i := slices.IndexFunc(best.Runs[:from], func(r Run) bool { return r.Held > 0 && !r.Busy }); i >= 0 {
		return Step{Kind: Spill, Runs: windowOf(best, i, i+1), Writes: d.writes}, true
	}
	in := inputsOf(best.Runs[from:to])
	merge := p.sizeMerge(in, min(p.free(), d.room/16), p.Workers)
	step := Step{Kind: Pass, Runs: windowOf(best, from, to), Merge: merge, Writes: d.writes, Background: p.Workers > 1}
	return step, merge.Memory <= p.free()
}
