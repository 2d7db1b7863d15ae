package memory_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

// admit returns a task that need not wait for a release.
func admit(t *testing.T, m *memory.Manager, opts memory.TaskOptions) *memory.Task {
	t.Helper()
	task, err := m.Admit(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, task.Close()) })
	return task
}

// An arrival is a call to Admit on a goroutine of its own, in a synctest bubble.
type arrival struct {
	task   *memory.Task
	err    error
	cancel context.CancelFunc
}

func arrive(t *testing.T, m *memory.Manager, opts memory.TaskOptions) *arrival {
	ctx, cancel := context.WithCancel(t.Context())
	a := &arrival{cancel: cancel}
	go func() { a.task, a.err = m.Admit(ctx, opts) }()
	synctest.Wait()
	t.Cleanup(func() {
		if a.admitted() {
			require.NoError(t, a.task.Close())
		}
	})
	return a
}

func (a *arrival) admitted() bool {
	synctest.Wait()
	return a.task != nil
}

func (a *arrival) failure() error {
	synctest.Wait()
	return a.err
}

func TestAdmissionIsFirstComeFirstServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := testutil.Manager(t, 1000, nil)
		running := admit(t, m, memory.TaskOptions{Reserve: 600})
		large, small := arrive(t, m, memory.TaskOptions{Reserve: 950}), arrive(t, m, memory.TaskOptions{Reserve: 100})
		require.False(t, large.admitted() || small.admitted(), "the small one would fit, but came later")
		require.True(t, arrive(t, m, memory.TaskOptions{Limit: 10}).admitted(), "no reserve, no wait")
		s := m.Snapshot()
		require.Equal(t, [3]int64{2, 2, 1050}, [3]int64{int64(s.Admitted), int64(s.Queued), s.QueuedBytes})

		time.Sleep(time.Second)
		require.NoError(t, running.Close())
		require.True(t, large.admitted())
		require.False(t, small.admitted())
		time.Sleep(time.Second)
		require.NoError(t, large.task.Close())
		require.True(t, small.admitted())
		require.Equal(t, memory.Counters{Admissions: 4, Waits: 2, WaitTime: 3 * time.Second}, m.Snapshot().Counters)
	})
}

func TestAWaiterThatLeavesLetsTheNextIn(t *testing.T) {
	for want, leave := range map[error]func(*testing.T, *memory.Manager, *arrival){
		context.Canceled:      func(_ *testing.T, _ *memory.Manager, a *arrival) { a.cancel() },
		memory.ErrOutOfMemory: func(t *testing.T, m *memory.Manager, _ *arrival) { require.NoError(t, m.SetLimit(t.Context(), 899)) },
	} {
		synctest.Test(t, func(t *testing.T) {
			m := testutil.Manager(t, 1000, nil)
			admit(t, m, memory.TaskOptions{Reserve: 600})
			large, small := arrive(t, m, memory.TaskOptions{Reserve: 900}), arrive(t, m, memory.TaskOptions{Reserve: 100})
			leave(t, m, large)
			require.ErrorIs(t, large.failure(), want)
			require.True(t, small.admitted())
		})
	}
}

func TestClosingTheManagerEndsAllWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := testutil.Manager(t, 1000, nil)
		admit(t, m, memory.TaskOptions{Reserve: 1000})
		first, second := arrive(t, m, memory.TaskOptions{Reserve: 1}), arrive(t, m, memory.TaskOptions{Reserve: 1})
		require.NoError(t, m.Close())
		require.ErrorIs(t, first.failure(), memory.ErrClosed)
		require.ErrorIs(t, second.failure(), memory.ErrClosed)
	})
}

func TestAdmitRefusesAtOnceWhatCanNeverFit(t *testing.T) {
	m := testutil.Manager(t, 1000, nil)
	for want, opts := range map[string]memory.TaskOptions{
		`out of memory: task "q" asks for a reserve of 1001 bytes, and the limit is 1000`: {Name: "q", Reserve: 1001},
		`out of memory: task "q" asks for a reserve of 11 bytes, and its own limit is 10`: {Name: "q", Reserve: 11, Limit: 10},
		"memory: Reserve is -1, and must not be negative":                                 {Reserve: -1},
		"memory: Limit is -1, and must not be negative":                                   {Limit: -1},
	} {
		_, err := m.Admit(t.Context(), opts)
		require.EqualError(t, err, want)
		require.Equal(t, opts.Reserve > 0, errors.Is(err, memory.ErrOutOfMemory))
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := m.Admit(ended, memory.TaskOptions{Reserve: 1})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, memory.Snapshot{Limit: 1000, Counters: memory.Counters{Refusals: 2}}, m.Snapshot())
}

func TestAWaiterAsksForSpillsOnlyOnceTheyAreEnough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := testutil.Manager(t, 1000, nil)
		pinned := holder(t, m.NewTask("pinned"), "pinned", 500, nil)
		cache := holder(t, m.NewTask("cache"), "cache", 400, spillNeed)
		waiter := arrive(t, m, memory.TaskOptions{Reserve: 600})
		require.True(t, cache.TryAcquire(100), "idle memory is not kept for a waiter that cannot use it")
		require.Zero(t, m.Snapshot().Counters.SpillRequests)

		pinned.Release(100)
		require.False(t, pinned.TryAcquire(1), "from the release on, it is")
		require.True(t, waiter.admitted())
		require.Equal(t, memory.Counters{SpillRequests: 1, SpilledBytes: 500, Admissions: 1, Waits: 1}, m.Snapshot().Counters)
	})
}

func TestASlowSpillEndsOnceTheWaiterHasEnough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := testutil.Manager(t, 1000, nil)
		slow, err := m.NewTask("slow").NewConsumer(t.Context(), memory.ConsumerOptions{
			Spiller: memory.SpillFunc(func(ctx context.Context, _ int64) error {
				<-ctx.Done()
				return ctx.Err()
			}),
		})
		require.NoError(t, err)
		require.True(t, slow.TryAcquire(900))
		running := admit(t, m, memory.TaskOptions{Reserve: 100})
		waiter := arrive(t, m, memory.TaskOptions{Reserve: 100})
		require.EqualValues(t, 1, m.Snapshot().Counters.SpillRequests)
		require.NoError(t, running.Close())
		require.True(t, waiter.admitted())
		require.NoError(t, errors.Join(slow.Err(), slow.Close()))
	})
}

func TestAWaiterAsksAgainThoseWhoDeclined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := testutil.Manager(t, 1000, nil)
		willing := time.Now().Add(time.Minute)
		holder(t, m.NewTask("busy"), "busy", 1000, func(c *memory.Consumer, need int64) error {
			if time.Now().Before(willing) {
				return nil
			}
			return spillAll(c, need)
		})
		admit(t, m, memory.TaskOptions{Reserve: 1})
		counters := m.Snapshot().Counters
		require.Less(t, counters.WaitTime, time.Minute+time.Second)
		require.Less(t, counters.SpillRequests, int64(80))
	})
}

func TestWaitOnlyForAdmitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := testutil.Manager(t, 1000, nil)
		holder(t, m.NewTask("own"), "own", 500, nil)
		running := admit(t, m, memory.TaskOptions{Reserve: 100})
		patient := arrive(t, m, memory.TaskOptions{Reserve: 600})
		other := arrive(t, m, memory.TaskOptions{Reserve: 600, WaitOnlyForAdmitted: true})
		require.NoError(t, other.failure())
		require.NoError(t, running.Close())
		require.ErrorIs(t, other.failure(), memory.ErrOutOfMemory)
		require.ErrorContains(t, other.failure(), `"own" of task "own" (500)`)
		require.NoError(t, patient.failure())
	})
}

func TestConsumersDrawOnTheirTasksReserve(t *testing.T) {
	m := testutil.Manager(t, 1000, nil)
	task := admit(t, m, memory.TaskOptions{Name: "query", Reserve: 400})
	holder(t, m.NewTask("pinned"), "pinned", 300, nil)
	rival := holder(t, m.NewTask("rival"), "rival", 300, nil)
	require.ErrorContains(t, rival.Acquire(t.Context(), 1), `the reserve of task "query" (400)`)

	first := holder(t, task, "first", 400, spillNeed)
	require.EqualValues(t, 400, first.Share())
	require.ErrorIs(t, rival.SetReserve(t.Context(), 301), memory.ErrOutOfMemory)
	require.ErrorIs(t, rival.Acquire(t.Context(), 1), memory.ErrOutOfMemory)
	require.Zero(t, m.Snapshot().Counters.SpillRequests, "a task is not asked for its reserve")

	second := holder(t, task, "second", 0, nil)
	require.NoError(t, second.SetReserve(t.Context(), 300))
	require.EqualValues(t, 100, first.Usage().Held)
	require.EqualValues(t, 400, m.Snapshot().Reserved)
	require.ErrorIs(t, second.SetReserve(t.Context(), 401), memory.ErrOutOfMemory)
	require.ErrorIs(t, m.SetLimit(t.Context(), 399), memory.ErrOutOfMemory)
}

func TestAReservationRisesPastThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := testutil.Manager(t, 1000, nil)
		c := holder(t, admit(t, m, memory.TaskOptions{Reserve: 400}), "sorter", 0, spillAll)
		waiter := arrive(t, m, memory.TaskOptions{Reserve: 700})
		require.NoError(t, c.SetReserve(t.Context(), 1000))
		require.False(t, waiter.admitted())
	})
}

func TestACappedTaskSpillsItselfAndNobodyElse(t *testing.T) {
	m := testutil.Manager(t, 1000, nil)
	other := holder(t, m.NewTask("other"), "other", 800, spillNeed)
	task := admit(t, m, memory.TaskOptions{Name: "query", Limit: 100})
	cache, c := holder(t, task, "cache", 70, spillNeed), holder(t, task, "table", 0, nil)
	require.Equal(t, [3]int64{30, 30, 50}, [3]int64{c.Available(), c.Share(), c.FairShare()})
	require.False(t, c.TryAcquire(31))

	require.NoError(t, c.Acquire(t.Context(), 90))
	require.EqualValues(t, 10, cache.Usage().Held)
	require.EqualError(t, c.Acquire(t.Context(), 11),
		`out of memory: "table" of task "query" asks for 11 bytes, and 90 of the task's limit of 100 are taken`)
	require.Zero(t, other.Usage().Spills)
	require.EqualValues(t, 100, m.Snapshot().Tasks[1].Limit)
}

func TestWhatASpillFreesUnderACapGoesToTheAsker(t *testing.T) {
	task := admit(t, testutil.Manager(t, 1<<20, nil), memory.TaskOptions{Reserve: 500, Limit: 1000})
	rival := holder(t, task, "rival", 0, nil)
	holder(t, task, "slow", 1000, func(c *memory.Consumer, _ int64) error {
		c.Release(10)
		rival.TryAcquire(10)
		return nil
	})
	require.NoError(t, holder(t, task, "asker", 0, nil).Acquire(t.Context(), 700))
	require.Zero(t, rival.Usage().Held)
}

func TestAPageThatTheSystemRefusesIsCounted(t *testing.T) {
	m := testutil.Manager(t, 1<<20, func() error { return testutil.ErrInjected })
	_, err := holder(t, m.NewTask("test"), "test", 0, nil).AllocatePage(t.Context(), 1)
	require.ErrorIs(t, err, memory.ErrOutOfMemory)
	require.EqualValues(t, 1, m.Snapshot().Counters.Refusals)
}
