package plan

import "math"

// This file chooses the runs of an extra pass.

const (
	// maxRuns bounds the list, and so the time that it takes to choose from it.
	maxRuns = 8 * MaxChains
	// unchargedRuns may be in the list when there is no idle memory to charge them to.
	unchargedRuns = 16
	// A pass over ampleFanIn runs saves nearly as many for each byte as a wider one. It has larger
	// reads, and room to keep several workers busy.
	ampleFanIn = 12
)

// mostRuns returns how many runs fit in the list's part of the share.
func (p *planner) mostRuns() int { return min(p.reservedRuns()+int(p.share/8/RunMemory), maxRuns) }

// shortenList returns a step towards a shorter list of runs if that has taken its part of the
// budget, and otherwise Done. Writers go on during a pass, until the list is a quarter longer.
func (p *planner) shortenList() (Step, bool) {
	most := min(p.mostRuns(), p.reservedRuns()+int(p.ListHeld/RunMemory)+unchargedRuns)
	switch {
	case p.Runs <= most:
	case p.Passes == 0:
		room := p.underCeiling(p.room() + p.Output)
		if p.Writers > 2 {
			room /= 2
		}
		if step, ok := p.passToShorten(max(room, p.Working)); ok {
			return step, true
		}
	case p.Runs > most+most/4:
		return Step{Kind: Wait}, true
	}
	return Step{Kind: Done}, false
}

// passToShorten returns a step towards a pass in the longest lane, to which more runs will come.
func (p *planner) passToShorten(room int64) (Step, bool) {
	longest := &p.Lanes[0]
	for i := range p.Lanes {
		if len(p.Lanes[i].Runs) > len(longest.Runs) {
			longest = &p.Lanes[i]
		}
	}
	// Thousands of tiny runs would fit one merge, but that is nearly all on the heap, where the
	// merges of one pass after another pile up as garbage.
	chains := int(min(max(p.share/16/ChainMemory, ReservedRuns), MaxChains))
	return p.pass(longest, goal{room: room, chains: chains, excess: math.MaxInt64, growing: true})
}

// A goal says how much a pass should merge.
type goal struct {
	room    int64 // the most that its merge may need
	chains  int   // the most that it may take
	excess  int64 // how much less a merge of all the runs must need afterwards
	bytes   int64 // if positive, it need make no longer a run
	worth   int64 // if positive, a pass of more bytes is not made
	growing bool  // more runs will follow
}

// pass returns a step towards a pass over the best neighbours of a lane, if it has two.
func (p *planner) pass(lane *Lane, g goal) (Step, bool) {
	var fold int64
	if p.Folds && (p.need.MayCombine || !p.Combines) && !p.Shared && g.room >= p.Working+p.FoldBuffer {
		fold = p.FoldBuffer
	}
	from, to := p.choose(lane.Runs, g.room-fold, g)
	in := inputsOf(lane.Runs[from:to])
	if to-from < 2 || p.Retired || g.worth > 0 && in.bytes > g.worth {
		return Step{}, false
	}
	if step, ok := p.suspendReader(); ok {
		return step, true
	}
	least, workers := in.least(p.WideKeys), max(p.Workers/max(p.Writers-1, 1), 1)
	step := Step{Kind: Pass, Runs: windowOf(lane, from, to), Fold: fold > 0 && p.free() >= least+fold}
	if in.files == 0 && p.free() >= least+fold+in.held {
		step.Target, step.PageSize = ToMemory, 256<<10
	}
	spare := min(p.free(), g.room) - least - fold
	if step.Target == ToMemory {
		spare = min(spare, p.free()-least-fold-in.held)
	}
	if p.WriteSets == 0 {
		step.Writes = p.writeBuffers(spare/4, 1)
		spare -= p.writeMemory(step.Writes)
	}
	if p.ReadSets == 0 && in.files > 0 {
		step.Reads = sizeBuffers(spare/4, workers, p.ReadOverhead)
		spare -= step.Reads.memory(p.ReadOverhead)
	}
	step.Merge = p.sizeMerge(in, least+spare, workers)
	return p.orElse(least, least+fold, step), true
}

// A unit is what a pass takes whole: a chain, or while the list grows, a run.
type unit struct {
	from       int // its first run
	bytes      int64
	before     int64 // the bytes of all the units before it
	needBefore int64 // and the memory to merge them
	barred     bool  // no pass may take it
}

// A stretch is the units from start up to end, and how good a pass over them is. Less is better.
type stretch struct {
	start, end int
	cost       float64
}

// choose returns the best neighbours for a pass: at least two, or none.
func (p *planner) choose(runs []Run, room int64, g goal) (from, to int) {
	units, wide := p.unitsOf(runs, g.growing)
	g.room = room - wide - mergeOverhead()
	best := cheapest(units, &g)
	if !g.growing {
		// Earlier passes have left large runs among the small ones, and a stretch that is as long
		// as a merge allows may span one. A shorter stretch between two of them may copy less.
		spansLarge := false
		for i := range units {
			if float64(units[i].bytes) > 2*best.cost {
				units[i].barred, spansLarge = true, spansLarge || best.start <= i && i < best.end
			}
		}
		if spansLarge {
			if between := cheapest(units, &g); between.cost < best.cost {
				best = between
			}
		}
	}
	return units[best.start].from, units[best.end].from
}

// unitsOf returns the units of some runs, and after them a barred one that marks their end. Wide is
// the buffer that a merge of them would share for wide records.
func (p *planner) unitsOf(runs []Run, growing bool) (units []unit, wide int64) {
	units = p.units[:0]
	var need, bytes int64
	for i := 0; i < len(runs); {
		end := i + 1
		if !growing {
			end = ChainEnd(runs, i)
		}
		var in inputs
		in.add(runs[i:end])
		units = append(units, unit{from: i, bytes: in.bytes, before: bytes, needBefore: need, barred: runs[i].Busy})
		bytes += in.bytes
		if p.WideKeys || in.widest == 0 {
			need += in.bound()
		} else {
			need, wide = need+fileChain, max(wide, int64(in.widest))
		}
		i = end
	}
	p.units = append(units, unit{from: len(runs), before: bytes, needBefore: need, barred: true})
	return p.units, wide
}

// extends reports whether a pass over the units from start up to end should take one more.
func (g *goal) extends(units []unit, start, end int) bool {
	switch {
	case units[end].barred:
		return false
	case end-start < 2:
		return true // the reservation covers any two
	case g.bytes > 0 && end-start >= ampleFanIn && units[end].before-units[start].before >= g.bytes:
		return false
	}
	// The merged run will need a buffer too, so the first unit saves nothing.
	saved, need := units[end].needBefore-units[start+1].needBefore, units[end+1].needBefore-units[start].needBefore
	return end-start < g.chains && need <= g.room && saved < g.excess
}

// cheapest returns the best stretch of two or more units, or an empty one. From each start it
// looks only at the longest that the goal allows.
//
// In a complete list, the best copies the fewest bytes for each run that it saves. That would be
// short-sighted in a growing one. Once that is full of merged runs, the cheapest stretch is the
// last of them with the few new ones, again and again, and time grows with the square of the
// input. So the cost is then how uneven the sizes are, from 1/n for n equal runs to 1 for one
// that dwarfs the rest: a record is copied only into a much larger run. Among even stretches,
// a root of the size favours the smaller.
func cheapest(units []unit, g *goal) stretch {
	best := stretch{cost: math.Inf(1)}
	// The sums slide with the stretch, so each unit is looked at twice.
	var total, squares float64
	add := func(i int, sign float64) {
		size := float64(max(units[i].bytes, 1))
		total, squares = total+sign*size, squares+sign*size*size
	}
	for start, end := 0, 0; start < len(units); start++ {
		if units[start].barred {
			end, total, squares = start+1, 0, 0
			continue
		}
		before := end
		for ; g.extends(units, start, end); end++ {
			add(end, +1)
		}
		count := float64(end - start)
		cost := total / (count - 1)
		if g.growing {
			// Rounding in the sliding sums must not take the unevenness below its true least.
			cost = max(squares/(total*total), 1/count) * math.Sqrt(math.Sqrt(math.Sqrt(total)))
		}
		// In a complete list, a part of the stretch before would not reach the goal.
		if (end > before || g.growing) && count > 1 && cost < best.cost {
			best = stretch{start, end, cost}
		}
		add(start, -1)
	}
	return best
}
