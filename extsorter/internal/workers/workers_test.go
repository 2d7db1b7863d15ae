package workers

import (
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/panics"
)

// A diary has the names of the jobs that have run on one goroutine, in order.
type diary string

func (d *diary) job(name diary) *Job {
	return &Job{Do: func() error {
		*d += name
		return nil
	}}
}

func TestAPoolOfNoGoroutinesRunsJobsInThoseWhoWait(t *testing.T) {
	var p Pool
	var ran diary
	a, b, c, dropped := ran.job("a"), ran.job("b"), ran.job("c"), ran.job("d")
	p.Start(a, false)
	p.Start(b, false)
	p.Start(dropped, false)
	p.Start(c, true)
	p.Drop(dropped)
	require.NoError(t, errors.Join(p.Wait(dropped), p.Wait(b)))
	require.Equal(t, diary("b"), ran, "the awaited job goes first")
	require.False(t, a.Done())
	require.Equal(t, []bool{true, true, false}, []bool{p.Help(), p.Help(), p.Help()})
	require.Equal(t, diary("bca"), ran, "then the urgent one")

	p.Start(b, false)
	require.NoError(t, p.Wait(b))
	require.Equal(t, diary("bcab"), ran)
}

func TestNoMoreThanSizeRunAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, proceed := Pool{Size: 3}, make(chan struct{})
		var started atomic.Int32
		for range 10 {
			p.Start(&Job{Do: func() error {
				started.Add(1)
				<-proceed
				return nil
			}}, false)
		}
		synctest.Wait()
		require.EqualValues(t, 3, started.Load())
		close(proceed)
		p.Close()
		require.EqualValues(t, 10, started.Load())
	})
}

// Such a job may need what the waiter holds, and would then never end.
func TestAWaiterLeavesAJobThatMayWaitToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, proceed := Pool{Size: 1}, make(chan struct{})
		awaited := &Job{Do: func() error {
			<-proceed
			return nil
		}}
		p.Start(awaited, false)
		synctest.Wait()
		var ran diary
		risky, safe := ran.job("risky"), ran.job("safe")
		risky.MayWait = true
		p.Start(risky, false)
		p.Start(safe, false)
		result := make(chan error)
		go func() { result <- p.Wait(awaited) }()
		synctest.Wait()
		require.Equal(t, []bool{false, true}, []bool{risky.Done(), safe.Done()})
		close(proceed)
		require.NoError(t, <-result)
		p.Close()
		require.Equal(t, diary("saferisky"), ran)
	})
}

func TestAJobsErrorSaysHowItEnded(t *testing.T) {
	failure := errors.New("failure")
	require.ErrorIs(t, (&Job{Do: func() error { return failure }}).Run(), failure)
	require.ErrorAs(t, (&Job{Do: func() error { panic("in a job") }}).RunApart(), new(*panics.Error))
	require.ErrorIs(t, (&Job{Do: func() error { runtime.Goexit(); return nil }}).RunApart(), errExited)
}
