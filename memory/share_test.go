package memory_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

func spillNeed(c *memory.Consumer, need int64) error {
	c.Release(min(need, c.Usage().Held))
	return nil
}

func TestSetReserve(t *testing.T) {
	m := testutil.Manager(t, 1000, nil)
	other := holder(t, m.NewTask("other"), "other", 450, spillNeed)
	holder(t, m.NewTask("pinned"), "pinned", 100, nil)
	c := holder(t, m.NewTask("own"), "own", 400, spillAll)

	require.NoError(t, c.SetReserve(t.Context(), 800))
	require.Equal(t, memory.Usage{Held: 400, Peak: 400, Reserved: 800}, c.Usage())
	require.EqualValues(t, 100, other.Usage().Held, "it takes from a task within its share, and no more than it lacks")
	for _, n := range []int64{901, 1001} {
		require.ErrorIs(t, c.SetReserve(t.Context(), n), memory.ErrOutOfMemory)
		require.EqualValues(t, 800, m.Snapshot().Reserved)
	}
	require.Error(t, c.SetReserve(t.Context(), -1))
	require.True(t, c.TryAcquire(400))

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, c.SetReserve(ended, 10))
	require.NoError(t, other.Acquire(t.Context(), 300))
	require.Zero(t, c.Usage().Held, "what is no longer reserved can be spilled")
}

func TestIdleTasksLeaveTheirShareToOthers(t *testing.T) {
	m := testutil.Manager(t, 100_000, nil)
	busy := holder(t, m.NewTask("busy"), "busy", 0, spillAll)
	for range 1000 {
		m.NewTask("empty")
	}
	require.EqualValues(t, 100_000, busy.Share())
	for range 200 {
		require.NoError(t, holder(t, m.NewTask("idle"), "idle", 0, spillAll).SetReserve(t.Context(), 100))
	}
	require.EqualValues(t, 80_000, busy.Share())
	modest := holder(t, m.NewTask("modest"), "modest", 10_000, spillAll)
	require.EqualValues(t, 70_000, busy.Share())
	hog := holder(t, m.NewTask("hog"), "hog", 70_000, spillNeed)
	require.EqualValues(t, 35_000, busy.Share())

	ok, err := busy.Reclaim(t.Context(), 35_000)
	require.NoError(t, err)
	require.True(t, ok && busy.TryAcquire(35_000))
	require.EqualValues(t, 35_000, hog.Usage().Held)
	require.EqualValues(t, 10_000, modest.Usage().Held)
}

func TestBusyTasksConvergeOnEqualShares(t *testing.T) {
	m := testutil.Manager(t, 1200, nil)
	for range 50 {
		m.NewTask("empty")
	}
	var busy []*memory.Consumer
	for _, held := range []int64{1200, 0, 0, 0} {
		busy = append(busy, holder(t, m.NewTask("busy"), "busy", held, spillNeed))
	}
	for range 100 {
		for _, c := range busy {
			if c.Usage().Held+10 <= c.Share() {
				ok, err := c.Reclaim(t.Context(), 10)
				require.NoError(t, err)
				require.True(t, ok && c.TryAcquire(10))
			}
		}
	}
	for _, c := range busy {
		require.EqualValues(t, 300, c.Usage().Held)
		require.EqualValues(t, 300, c.Share())
	}
}

// Among any mix of reservations, pinned and spillable memory, a consumer gets its
// Share, and its equal part too if spills can make room for that.
func TestARequestWithinItsShareIsGranted(t *testing.T) {
	const limit = 10_000
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := testutil.Manager(t, limit, nil)
		asker := holder(t, m.NewTask("asker"), "asker", 0, nil)
		tasks, obtainable := 1+random.Int64N(8), int64(limit)
		for range tasks {
			task := m.NewTask("other")
			for range random.IntN(3) {
				spill := []func(*memory.Consumer, int64) error{nil, spillAll, spillNeed}[random.IntN(3)]
				c := holder(t, task, "other", random.Int64N(asker.Available()/2+1), spill)
				require.NoError(t, c.SetReserve(t.Context(), random.Int64N(2)*random.Int64N(asker.Available()+1)))
				if u := c.Usage(); spill == nil {
					obtainable -= max(u.Held, u.Reserved)
				} else {
					obtainable -= u.Reserved
				}
			}
		}
		share, equal := asker.Share(), min(limit/(tasks+1), obtainable)
		require.LessOrEqual(t, share, obtainable, "seed %d", seed)
		require.GreaterOrEqual(t, share, asker.Available(), "seed %d", seed)
		if seed%2 == 0 {
			ok, err := asker.Reclaim(t.Context(), share)
			require.NoError(t, err)
			require.True(t, ok, "seed %d", seed)
		}
		require.NoError(t, asker.Acquire(t.Context(), max(share, equal)), "seed %d", seed)
	}
}

func TestFairShareDividesATaskAmongItsConsumers(t *testing.T) {
	task := testutil.Manager(t, 1000, nil).NewTask("query")
	holder(t, task, "pinned", 100, nil)
	modest := holder(t, task, "modest", 100, spillAll)
	hog := holder(t, task, "hog", 800, spillNeed)
	newcomer := holder(t, task, "newcomer", 0, spillAll)
	require.Zero(t, newcomer.Share())
	require.EqualValues(t, 400, newcomer.FairShare())

	ok, err := newcomer.Reclaim(t.Context(), 50)
	require.NoError(t, err)
	require.True(t, ok)
	require.Equal(t, [2]int64{100, 750}, [2]int64{modest.Usage().Held, hog.Usage().Held}, "one above its share is asked first")
}
