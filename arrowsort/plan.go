package arrowsort

import (
	"errors"
	"fmt"
	"math"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort/internal/rows"
)

// The sizes of output batches, as the cost of their rows.
const (
	leastBatch = 16 << 10
	// Larger batches of bench/lineitem's rows leave the cache, and decode more slowly.
	usualBatch = 1 << 20
	// Making an array takes as long as decoding some 50 values. So a batch of a wide table
	// is larger, with this much for each of its arrays, up to largestBatch.
	arrayCost    = 2 << 10
	largestBatch = 256 << 20
	// largestCost is the most for one row. With largestBatch it keeps offsets within 31 bits.
	largestCost = math.MaxInt32 - largestBatch
)

// largestTurn is the most batches in a worker's turn. A core idles while a turn changes
// hands: with one batch, for a quarter of the time of bench/lineitem's output.
const largestTurn = 4

// fullBatch returns the cost of a batch when memory is no limit.
func fullBatch(layout *rows.Layout) int {
	return min(max(usualBatch, arrayCost*layout.Arrays()), largestBatch)
}

// outputAllowance returns what decoders, and the batches that wait for the caller, may
// have. That is a quarter of the budget, or up to half if a wide table needs it.
func (s *Sorter) outputAllowance() int64 {
	share, wide := s.share(), outputPlan{workers: 1, perTurn: 1, batchCost: arrayCost * s.layout.Arrays() / 2}
	return min(max(share/4, wide.memory(s.layout)), share/2)
}

// An outputPlan is how a reader decodes.
type outputPlan struct {
	workers   int
	perTurn   int // the batches that a worker takes from the iterator at once
	batchCost int // a batch ends with the row that brings it to this cost
	largest   int // the greatest cost of a row
}

// planOutput returns the plan with the most workers, then the largest batches, and then the
// longest turns, that fits an allowance. If none does, it returns the least plan.
func planOutput(layout *rows.Layout, totals rows.Totals, workers int, allowance int64) outputPlan {
	// A worker is added only if batches stay half full. Smaller ones leave too much
	// garbage, in the structs that describe their arrays.
	half := int64(fullBatch(layout) / 2)
	p := outputPlan{int(min(int64(workers), totals.Cost/half+1, allowance/half+1)), 1, int(half), totals.Largest}
	for p.workers > 1 && p.memory(layout) > allowance {
		p.workers--
	}
	p.batchCost = int(min(2*half, max(totals.Cost, leastBatch)))
	for p.batchCost > leastBatch && p.memory(layout) > allowance {
		p.batchCost = max(p.batchCost*7/8, leastBatch)
	}
	if p.workers > 1 {
		p.perTurn = int(min(largestTurn, totals.Cost/int64(p.workers*p.batchCost)+1))
	}
	for p.perTurn > 1 && p.memory(layout) > allowance {
		p.perTurn--
	}
	return p
}

// idle returns the bytes of released buffers to keep. Every decoder's batch and the
// caller's may be released before any is started again. A lone decoder runs on the caller's
// goroutine, and has no batch while the caller has one.
func (p outputPlan) idle(layout *rows.Layout) int {
	batches := p.workers*p.perTurn + 1
	if p.workers == 1 {
		batches = 1
	}
	return batches * (2*p.batchCost + layout.BatchOverhead()/4)
}

// memory returns what a reader is charged.
func (p outputPlan) memory(layout *rows.Layout) int64 {
	return int64(p.workers*p.perTurn)*int64(layout.DecoderMemory(p.batchCost, p.largest)) + int64(p.idle(layout))
}

// acquireOutput charges for a plan or, if others pin the budget, for a smaller one.
func (s *Sorter) acquireOutput(plan outputPlan) (outputPlan, error) {
	totals, _ := s.endInput()
	for {
		err := s.budget.Acquire(s.ctx, plan.memory(s.layout))
		if err == nil {
			return plan, nil
		}
		smaller := planOutput(s.layout, totals, plan.workers, plan.memory(s.layout)/2)
		if smaller == plan || !errors.Is(err, tungsort.ErrOutOfMemory) {
			return plan, fmt.Errorf("decoding rows of up to %d bytes: %w", plan.largest, err)
		}
		plan = smaller
	}
}
