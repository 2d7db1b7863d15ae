package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newTask returns the one task of a budget, which must be empty when the test ends.
func newTask(t *testing.T, limit int64) (*memory.Manager, *memory.Task) {
	var pages page.Checked
	m, err := memory.NewManager(memory.Options{Limit: limit, Source: &pages})
	require.NoError(t, err)
	task := m.NewTask("test")
	t.Cleanup(func() {
		require.NoError(t, task.Close())
		require.NoError(t, m.Close())
		require.NoError(t, pages.Leaks())
	})
	return m, task
}

func TestRevenueMatchesMap(t *testing.T) {
	const n = 35_000
	rng := rand.New(rand.NewPCG(1, 2))
	var customers, orders, want strings.Builder
	for _, id := range rng.Perm(n) {
		fmt.Fprintf(&customers, "%d,name %d\n", id, id)
	}
	sums := map[int]int{}
	for range 2 * n {
		// Some customers have no order, and some orders no customer.
		id, cents := rng.IntN(n+200)-100, rng.IntN(10_000)-1000
		sums[id] += cents
		fmt.Fprintf(&orders, "%d,%d\n", id, cents)
	}
	for id := range n {
		fmt.Fprintf(&want, "%d,name %d,%d\n", id, id, sums[id])
	}

	for _, limit := range []int64{1280 << 10, 64 << 20} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			m, task := newTask(t, limit)
			var got strings.Builder
			require.NoError(t, revenue(t.Context(), task, &got,
				strings.NewReader(customers.String()), strings.NewReader(orders.String())))
			require.Equal(t, want.String(), got.String())

			budget := m.Snapshot()
			require.LessOrEqual(t, budget.Peak, limit)
			require.Equal(t, int64(len(sums))*entryCost > limit, budget.Tasks[0].Spills > 0)
		})
	}
}

func TestBadOrder(t *testing.T) {
	_, task := newTask(t, 2<<20)
	err := revenue(t.Context(), task, io.Discard, strings.NewReader("1,Ada\n"), strings.NewReader("1,5\n1,five\n"))
	require.ErrorContains(t, err, "orders: line 2")
}
