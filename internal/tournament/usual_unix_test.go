//go:build unix

package tournament

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/testutil"
)

func TestPlayUsualIsItsTwin(t *testing.T) {
	var rooms [5][]byte
	for i := range rooms {
		rooms[i] = testutil.Guarded(t, 3*codedBytes)
	}
	outcomes := map[int]bool{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(26, seed))
		order, newKey := Order{Descending: seed%2 == 0}, awkwardKeys(random)
		lists := make([]*list, 1+random.IntN(len(rooms)))
		for i := range lists {
			lists[i] = new(list)
			for range 40 {
				lists[i].keys = append(lists[i].keys, newKey())
			}
			slices.SortFunc(lists[i].keys, (&Merge{order: order}).compare)
		}
		m := NewMerge(order, lists)
		for m.Next(); m.current.in.Next(); m.current.number++ {
			key, room := m.current.in.Key(), rooms[m.winner.input()]
			if random.IntN(2) == 0 {
				room = room[len(room)-len(key):]
			}
			m.current.key = room[:copy(room, key)]

			twin := *m
			twin.losers = slices.Clone(m.losers)
			want, got := playUsualInGo(&twin), playUsual(m)
			if want != got || twin.winner != m.winner || twin.current != m.current || !slices.Equal(twin.losers, m.losers) ||
				twin.baseLength != m.baseLength || twin.base != m.base {
				t.Fatalf("seed %d: the two differ, with outcomes %d and %d, for %q", seed, want, got, key)
			}
			outcomes[min(got, halted+1)] = true
			if got != played {
				m.playRest(got)
			}
		}
	}
	require.Len(t, outcomes, 5, "an outcome never came up")
}
