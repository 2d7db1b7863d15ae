package plan

// This file plans for iterators. There is one lane by then, and no job is running.

func (p *planner) runs() []Run { return p.Lanes[0].Runs }

// mergeRoom returns what all merges and extras may hold together.
func (p *planner) mergeRoom() int64 { return p.underCeiling(p.room() - p.InMemory) }

func (p *planner) underCeiling(room int64) int64 {
	if p.Ceiling > 0 {
		return min(room, max(p.Ceiling, p.Working))
	}
	return room
}

func (p *planner) read() Step {
	// Iterators take turns at the memory for as long as that is cheaper than a pass. A turn may read
	// all its buffers in vain, so if the runs are short, even one round of turns is too dear.
	together := 1
	if p.tooMuch(p.Wasted + int64(p.Iterators)*inputsOf(p.runs()).least(p.WideKeys)) {
		together = p.Iterators
	}
	if step, ok := p.fitMerges(together); ok {
		return step
	}
	in, readers := inputsOf(p.runs()), int64(max(p.Readers, p.Ranges, together, 1))
	least, workers := in.least(p.WideKeys), max(p.Workers/int(readers), 1)

	// Runs in memory are spilled if they leave the merge less than a decent part of the room. Slow
	// reads need much more of it, to read ahead in.
	decent := p.room() / 8
	if p.Slow {
		decent = p.room() - p.room()/16
	}
	if p.room()-p.InMemory < min(decent, p.sizeMerge(in, decent, workers).Memory) {
		if step, ok := p.spillForMerges(readers); ok {
			return step
		}
	}
	// Spare is what is left once each reader has its least merge. Extras that take more are dropped.
	spare := p.mergeRoom() - readers*least
	if p.extras() > max(spare, 0) && (together > 1 || p.WriteSets > 0 && len(p.Merges) == 0) {
		if step, ok := p.suspendReader(); ok {
			return step
		}
		if p.Droppable > 0 {
			return Step{Kind: DropExtras}
		}
	}
	step := Step{Kind: Grant}
	var sets int64
	if in.files > 0 {
		step.Reads = sizeBuffers(min(spare, p.free()+p.ReadSets-least)/4, max(p.Workers, int(readers)), p.ReadOverhead)
		sets = max(step.Reads.memory(p.ReadOverhead)-p.ReadSets, 0)
	}
	part := least + max(spare-p.extras()-sets, 0)/readers
	want := p.sizeMerge(in, part, workers).Memory
	step.Merge = p.sizeMerge(in, min(part, p.free()-sets), workers)
	return p.orElse(least, want+sets, step)
}

// fitMerges returns a step towards room for some merges of all the runs at once, unless there
// is room already or nothing helps. It makes no pass unless it must.
func (p *planner) fitMerges(count int) (Step, bool) {
	in := inputsOf(p.runs())
	each := p.mergeRoom() / int64(max(count, 1))
	excess := in.least(p.WideKeys) - each
	if excess <= 0 && in.chains <= MaxChains || p.Retired {
		return Step{}, false
	}
	if p.Ceiling == 0 || p.room()-p.InMemory < p.Ceiling {
		if step, ok := p.spillForMerges(int64(count)); ok {
			return step, true
		}
	}
	if in.chains > 1 {
		goal := goal{room: max(p.mergeRoom(), p.Working), chains: MaxChains, excess: max(excess, int64(in.chains-MaxChains)*fileChain)}
		// Runs of this length would fill half of the last merge, so no record goes through two passes.
		goal.bytes = 2 * p.Bytes / min(max(each/fileChain, 1), MaxChains)
		// A pass that is only for the ceiling's sake waits until as much has been wasted as it would move.
		if p.Ceiling > 0 && in.chains <= MaxChains && int64(count)*in.least(p.WideKeys) <= p.room()-p.InMemory {
			goal.worth = p.Wasted / 2
		}
		if step, ok := p.pass(&p.Lanes[0], goal); ok {
			return step, true
		}
	}
	return Step{}, false
}

// spillForMerges spills a run that holds more memory than its buffers in some merges would.
func (p *planner) spillForMerges(count int64) (Step, bool) {
	lane, i := p.largestInMemory()
	if lane == nil || lane.Runs[i].Held <= count*fileChain && p.runs()[0].Records < p.Records {
		return Step{}, false
	}
	if step, ok := p.suspendReader(); ok {
		return step, true
	}
	return Step{Kind: Spill, Runs: windowOf(lane, i, i+1), Writes: p.writeBuffers(p.free(), 1)}, true
}

// usualRuns is how many runs one writer makes for each share of input, at most.
const usualRuns = 8

// split returns Done with the number of readers that fit at once. If those are fewer than were asked
// for, it first spills runs, where that helps. It also has passes made, but only down to the number
// of runs that one writer would have left: many writers should not cost a caller its ranges.
func (p *planner) split() Step {
	in, want, output := inputsOf(p.runs()), int64(p.need.Readers), p.need.Bytes
	// Outputs are reserved, and so may take only half of the share from the neighbours.
	want = max(min(want, (p.share-p.Reserved)/2/output+1), 1)
	room, least := p.mergeRoom()+p.Output, in.least(p.WideKeys)
	fit := room / (least + output)
	if fit < want && !p.Retired {
		fromFiles := (room + p.InMemory) / (least + output + int64(in.chains-in.files)*fileChain)
		if step, ok := p.spillForMerges(want); ok && fromFiles > fit {
			return step
		}
		usual := int(usualRuns * (p.Bytes/p.share + 1))
		if in.chains > usual {
			goal := goal{room: max(p.mergeRoom(), p.Working), chains: min(in.chains-usual+1, MaxChains), excess: least + output - room/want}
			if step, ok := p.pass(&p.Lanes[0], goal); ok {
				return step
			}
		}
		if step, ok := p.fitMerges(1); ok {
			return step
		}
	}
	return Step{Kind: Done, Count: int(max(min(fit, want), 1))}
}

// retire spills and merges until no request of a neighbour's could make the sorter write.
func (p *planner) retire() Step {
	if p.InMemory > 0 {
		step, _ := p.shrink()
		return step
	}
	if excess := inputsOf(p.runs()).least(true) - p.Working; excess > 0 {
		if step, ok := p.pass(&p.Lanes[0], goal{room: p.mergeRoom(), chains: MaxChains, excess: excess}); ok {
			return step
		}
	}
	return Step{Kind: Grant}
}

// index grants what the merge of the runs can spare for their indexes.
func (p *planner) index() Step {
	spare := p.mergeRoom() - inputsOf(p.runs()).least(p.WideKeys)
	return Step{Kind: Grant, Bytes: max(min(spare/4-p.Indexes, p.free()), 0)}
}
