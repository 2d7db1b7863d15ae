package plan

// This file says how a sorter comes by memory: first from its neighbours, and then by giving
// up its own, the cheapest first.

// free returns what the sorter can take at once, within its share.
func (p *planner) free() int64 { return max(min(p.Available, p.share-p.Held), 0) }

// room returns what batches, runs in memory, merges and extras may hold together, once the
// output is being read. Until then, the first output's memory adds to it.
func (p *planner) room() int64 { return p.share - p.Reserved + p.Working }

// ask returns a Reclaim if the wanted bytes are within the share but not idle, and the neighbours
// have not been asked yet.
func (p *planner) ask(want int64) (Step, bool) {
	want = min(want, p.share-p.Held)
	return Step{Kind: Reclaim, Bytes: want}, !p.need.Asked && want > p.Available
}

// orElse returns the given step, which needs the least bytes and would like the wanted ones. It first
// asks the neighbours for those. If even the least are then not free, it returns a step that frees
// some of the sorter's own instead.
func (p *planner) orElse(least, want int64, step Step) Step {
	if reclaim, ok := p.ask(want); ok {
		return reclaim
	}
	if p.free() >= least {
		return step
	}
	if shrink, ok := p.shrink(); ok {
		shrink.Short = p.Writers > 0
		return shrink
	}
	return Step{Kind: Refuse}
}

// shrink returns a step towards holding less, if there is one. None needs any memory.
func (p *planner) shrink() (Step, bool) {
	if step, ok := p.suspendReader(); ok {
		return step, true
	}
	if step, ok := p.spill(p.Workers); ok {
		return step, true
	}
	// A neighbour waits for no more than it must. The sorter itself waits for its jobs rather
	// than seal a batch that is not full.
	if p.Jobs > 0 && !p.need.Releases() {
		return Step{Kind: Wait}, true
	}
	if step, ok := p.sealLargest(); ok {
		return step, true
	}
	switch {
	case len(p.Merges) > 0 && p.need.Kind == Release && p.Held > p.Reserved:
		return Step{Kind: Suspend}, true
	case p.Jobs > 0:
		return Step{Kind: Wait}, true
	case p.Droppable > 0:
		return Step{Kind: DropExtras}, true
	}
	return Step{Kind: Wait}, p.Draining > 0
}

// suspendReader picks the largest of the iterators' merges. They point into the runs, so none
// may be open while a run is spilled or merged.
func (p *planner) suspendReader() (Step, bool) {
	largest := -1
	for i, m := range p.Merges {
		if !m.Job && (largest < 0 || m.Memory > p.Merges[largest].Memory) {
			largest = i
		}
	}
	return Step{Kind: Suspend, Victim: largest}, largest >= 0
}

// spill picks the largest run in memory, unless so many jobs are under way already.
func (p *planner) spill(jobs int) (Step, bool) {
	if p.InMemory == 0 || p.Jobs-p.Passes >= jobs {
		return Step{}, false
	}
	lane, i := p.largestInMemory()
	if lane == nil {
		return Step{}, false
	}
	return Step{Kind: Spill, Runs: windowOf(lane, i, i+1), Background: p.Jobs+1 < p.Workers}, true
}

// largestInMemory returns a large run in memory that no job has, or a nil lane.
func (p *planner) largestInMemory() (best *Lane, index int) {
	for l := range p.Lanes {
		lane := &p.Lanes[l]
		if lane.InMemory == 0 || best != nil && lane.InMemory <= best.Runs[index].Held {
			continue
		}
		for i := range lane.Runs {
			if r := &lane.Runs[i]; !r.Busy && r.Held > 0 && (best == nil || r.Held > best.Runs[index].Held) {
				best, index = lane, i
			}
		}
	}
	return best, index
}

// mostInMemory returns the neighbouring runs that hold the most memory, of those that no job has.
// They need not be the newest: runs from before memory ran out may still be there.
func mostInMemory(runs []Run) (from, to int) {
	var most, held int64
	start := 0
	for i := range runs {
		if runs[i].Held == 0 || runs[i].Busy {
			start, held = i+1, 0
			continue
		}
		held += runs[i].Held
		if i > start && i-start < MaxChains && held > most {
			from, to, most = start, i+1, held
		}
	}
	return from, to
}

func (p *planner) sealLargest() (Step, bool) {
	var largest *Lane
	for i := range p.Lanes {
		if lane := &p.Lanes[i]; lane.Batch > 0 && (largest == nil || lane.Batch > largest.Batch) {
			largest = lane
		}
	}
	if largest == nil {
		return Step{}, false
	}
	return Step{Kind: Seal, Writer: largest.Writer, Target: ToFile}, true
}

// release plans for a neighbour that wants memory, or a caller that wants all in files.
func (p *planner) release() Step {
	lacking := p.Excess() - p.need.Bytes
	if p.need.Kind == Release && lacking <= 0 {
		return Step{Kind: Done}
	}
	if step, ok := p.shrink(); ok {
		if p.need.Kind == SpillAll { // nobody waits for the memory, so it may serve to write faster
			step.Writes = p.writeBuffers(p.free()+p.WriteSets, p.Workers)
		}
		return step
	}
	// A pass is slow, so it is only for a neighbour that lacks little more than the list takes.
	if p.need.Kind == Release && p.ListHeld > 0 && lacking <= 4*p.ListHeld {
		if step, ok := p.passToShorten(max(min(p.free(), p.room()), p.Working)); ok && step.Kind == Pass {
			return step
		}
	}
	return Step{Kind: Done}
}
