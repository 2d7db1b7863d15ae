package main

import (
	"fmt"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
	"github.com/tungsort/tungsort/radix"
)

func tungsortPairs(pairs, scratch []radix.Pair) { radix.SortPairs(pairs, scratch, radix.Order{}) }

// pairs times a sort of pairs in memory that is mapped already.
func pairs(sort func(pairs, scratch []radix.Pair)) contender {
	return func(t job.Trial) (pass, error) {
		n := t.Data.N
		both, err := mapSlice[radix.Pair](2 * n)
		return func(bool) (timing, error) {
			pairs := both[:n]
			for i := range uint64(n) {
				pairs[i] = radix.Pair{Prefix: data.Random(i), Pointer: i}
			}
			stop := stopwatch()
			sort(pairs, both[n:])
			elapsed := stop()
			// Prefixes are distinct, so n of the input's pairs in rising order are all of them.
			for i, p := range pairs {
				if p.Pointer >= uint64(n) || p.Prefix != data.Random(p.Pointer) || i > 0 && p.Prefix <= pairs[i-1].Prefix {
					return timing{}, fmt.Errorf("wrong output at pair %d", i)
				}
			}
			return elapsed, nil
		}, err
	}
}

func tungsortPacked(t job.Trial) (pass, error) {
	n := t.Data.N
	packed := func(i uint64) uint64 { return data.Random(i)%uint64(t.Partitions)<<40 | i }
	both, err := mapSlice[uint64](2 * n)
	return func(bool) (timing, error) {
		words := both[:n]
		for i := range uint64(n) {
			words[i] = packed(i)
		}
		stop := stopwatch()
		radix.SortPacked(words, both[n:], radix.Order{})
		elapsed := stop()
		// The sort is stable, so whole words rise.
		for i, w := range words {
			if id := w % (1 << 40); id >= uint64(n) || w != packed(id) || i > 0 && w <= words[i-1] {
				return timing{}, fmt.Errorf("wrong output at pointer %d", i)
			}
		}
		return elapsed, nil
	}, err
}
