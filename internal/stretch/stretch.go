// Package stretch chooses the runs that an extra merge pass makes one of. They are
// always neighbours, which keeps records in their order of arrival.
package stretch

import "math"

// Runs describes a list of two or more runs.
type Runs struct {
	Count int
	// Size returns the bytes in a run.
	Size func(i int) int64
	// Reach returns the end of the longest stretch from start that one merge may
	// take. It has at least two runs, and may pass the end of the list.
	Reach func(start int) (end int)
	// Growing says that more runs will follow.
	Growing bool
}

// Choose returns the best stretch to merge.
func (r Runs) Choose() (start, end int) {
	best := math.Inf(1)
	for i, j := 0, 0; j < r.Count; i++ { // those after the first to reach the end are only shorter
		j = min(r.Reach(i), r.Count)
		if cost := r.cost(i, j); cost < best {
			start, end, best = i, j, cost
		}
	}
	return start, end
}

// cost is, for a complete list, the bytes copied for each run saved.
//
// That would be short-sighted for a growing one. Once it is full of merged runs,
// the cheapest stretch is the last of them with the few new ones, again and again,
// and time grows with the square of the input. So the cost is then how uneven the
// sizes are, from 1/n for n equal runs to 1 for one that dwarfs the rest: a record
// is copied only into a much larger run. Among even stretches, a root of the size
// favours the smaller.
func (r Runs) cost(start, end int) float64 {
	var total, squares float64
	for i := start; i < end; i++ {
		size := float64(max(r.Size(i), 1))
		total, squares = total+size, squares+size*size
	}
	if !r.Growing {
		return total / float64(end-start-1)
	}
	return squares / (total * total) * math.Pow(total, 1.0/8)
}
