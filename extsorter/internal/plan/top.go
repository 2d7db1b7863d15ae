package plan

// This file plans a top N. All the writers share one: a Trim merges the runs of every lane,
// writes nothing, and cuts each run off where the Nth record of them all lies.

// keepTop returns a step that keeps the runs near the Limit, if one is due. Each Trim comes
// after the bytes have grown by a factor, so all of them together cost no more than a few
// reads of the input.
func (p *planner) keepTop(d *division) (Step, bool) {
	if p.Limit == 0 {
		return Step{}, false
	}
	if step, ok := p.compact(d); ok {
		return step, true
	}
	// The factor is 2. When memory is about to run out it is 8/7, since a Trim may then save a spill.
	// After a Trim that read all the files and found too few keys, it is 4.
	tight := !p.Spilling && p.free()-p.Promised < 2*int64(d.batches)*d.quota
	if tight && p.Jobs > 0 {
		return Step{Kind: Wait}, true
	}
	due := p.Records/2 >= p.Limit && p.Bytes/2 >= p.Kept
	if tight {
		due = p.Records-p.Records/8 > p.Limit && p.Bytes-p.Bytes/8 > p.Kept
	} else if p.TooFewKeys && p.Spilling {
		due = due && p.Bytes/4 >= p.Kept
	}
	if !due {
		return Step{}, false
	}
	if p.Jobs > 0 {
		return Step{Kind: Wait}, true
	}
	// Runs in memory make way for the merge. What they leave might hold only two at a time.
	room := max(p.underCeiling(d.room), p.Working)
	if step, ok := p.trim(room, max(p.Workers/d.writers, 1)); ok {
		return step, step.Kind != Refuse
	}
	// The runs are too many to merge at once. One writer can make them fewer, but each of
	// many has a lane that no pass can join to another's.
	if p.Runs >= 4*d.writers {
		step, ok := p.passToShorten(room)
		return step, ok && step.Kind != Refuse
	}
	return Step{}, false
}

// trim returns a step towards a Trim, if a merge of all the runs fits in room.
func (p *planner) trim(room int64, workers int) (Step, bool) {
	var in inputs
	for i := range p.Lanes {
		in.addAll(p.Lanes[i].Runs)
	}
	var fold int64
	if p.Folds {
		fold = p.FoldBuffer
	}
	least := in.least(p.WideKeys) + fold
	if in.chains > MaxChains || least > room {
		return Step{}, false
	}
	step := Step{Kind: Trim, Fold: p.Folds, Merge: p.sizeMerge(in, min(p.free(), room/8)-fold, workers)}
	return p.orElse(least, least, step), true
}

// compact merges a lane's runs in memory after a Trim, if that frees a good part of them:
// their last pages are mostly empty, or a fold will find the same keys in each.
func (p *planner) compact(d *division) (Step, bool) {
	fold := p.Folds && (p.need.MayCombine || !p.Combines)
	for i := range p.Lanes {
		lane := &p.Lanes[i]
		if !lane.Trimmed {
			continue
		}
		from, to := mostInMemory(lane.Runs)
		in := inputsOf(lane.Runs[from:to])
		pageSize := p.runPageSize(d, in.bytes)
		sparse := in.held > in.bytes+offsetSize*in.records+in.bytes/8+int64(pageSize)
		repeats := fold && in.records-in.records/8 > p.Limit
		if to-from < 2 || !sparse && !repeats {
			continue
		}
		memory := p.free() / 4
		if fold {
			memory -= p.FoldBuffer
		}
		if in.least(p.WideKeys) <= memory {
			merge := p.sizeMerge(in, memory, 1)
			return Step{Kind: Pass, Runs: windowOf(lane, from, to), Merge: merge, Fold: fold, Target: ToMemory, PageSize: pageSize}, true
		}
	}
	return Step{}, false
}

// cut trims the runs for a Result, whose ranges cannot know how many records come before them.
func (p *planner) cut() Step {
	if p.Limit == 0 || p.Records <= p.Limit || p.Exact {
		return Step{Kind: Done}
	}
	if step, ok := p.fitMerges(1); ok {
		return step
	}
	step, ok := p.trim(max(p.mergeRoom(), p.Working)+p.Output, p.Workers)
	if !ok {
		return Step{Kind: Refuse}
	}
	return step
}
