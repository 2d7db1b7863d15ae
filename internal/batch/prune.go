package batch

import (
	"cmp"
	"slices"

	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// minPrune is the fewest records that are worth pruning while there is room.
const minPrune = 1024

// top is what a batch knows of the first Limit records.
type top struct {
	bounded bool
	bound   radix.Pair // if bounded, the last record that can be among them
	next    int        // the length at which to prune again
}

// beyondTop reports whether r is sure to come after the first Limit records.
func (b *Batch) beyondTop(r *record.Record) bool {
	bound := b.record(b.top.bound)
	c := b.Order.CompareRecords(r, &bound)
	return c > 0 || c == 0 && b.Fold == nil
}

// topLen returns how many of the sorted records make up the first Limit of the
// output, in which those with equal keys may be folded into one.
func (b *Batch) topLen(sorted []radix.Pair) int {
	if b.Limit == 0 || int64(len(sorted)) <= b.Limit {
		return len(sorted)
	}
	if b.Fold == nil {
		return int(b.Limit)
	}
	keys := int64(1)
	for i := 1; i < len(sorted); i++ {
		prev, r := b.record(sorted[i-1]), b.record(sorted[i])
		if b.Order.CompareRecords(&prev, &r) != 0 {
			if keys++; keys > b.Limit {
				return i
			}
		}
	}
	return len(sorted)
}

// Prune drops the records that are dead or beyond the first Limit, and reports
// whether that made room. It leaves alone a batch where it could gain little,
// which keeps its cost per record constant.
func (b *Batch) Prune() bool {
	before := b.Len()
	least := before / 16
	if b.Empty() || b.dead <= least && (b.Limit == 0 || int64(before-least) <= b.Limit) {
		b.top.next = max(2*before, minPrune)
		return false
	}
	kept := b.sort()
	n := b.topLen(kept)
	b.top.bounded = n < len(kept)
	b.top.bound, kept = kept[n-1], kept[:n]

	byAddress := func(a, b radix.Pair) int { return cmp.Compare(a.Pointer, b.Pointer) }
	slices.SortFunc(kept, byAddress)
	bound, _ := slices.BinarySearchFunc(kept, b.top.bound, byAddress)
	b.arena.Compact(kept)
	b.top.bound = kept[bound]
	b.sorter.Reset()
	for _, p := range kept {
		b.sorter.Insert(pointer.Address(p.Pointer), p.Prefix)
	}
	if b.index != nil {
		b.reindex()
	}
	b.top.next = max(2*n, minPrune)
	return before-n > least
}
