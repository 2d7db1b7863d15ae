package gate_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/extsorter/internal/gate"
)

func TestCloseWaitsForThoseInside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g gate.Gate
		require.NoError(t, g.Enter())
		waiting := make(chan bool, 1)
		go func() { waiting <- g.Close() }()
		synctest.Wait()
		require.Empty(t, waiting)

		require.ErrorIs(t, g.Enter(), gate.ErrClosed, "a latecomer")
		g.Leave()
		synctest.Wait()
		require.Empty(t, waiting)

		g.Leave()
		require.False(t, <-waiting)
	})
}

func TestOnlyDrainWaitsForThoseOutside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g gate.Gate
		read, drained := make(chan struct{}), make(chan struct{}, 1)
		go func() {
			defer g.Leave()
			assert.NoError(t, g.Enter())
			assert.NoError(t, g.Outside(func() {}))
			assert.ErrorIs(t, g.Outside(func() { <-read }), gate.ErrClosed)
		}()
		synctest.Wait()
		require.True(t, g.Close())

		go func() {
			g.Drain()
			drained <- struct{}{}
		}()
		synctest.Wait()
		require.Empty(t, drained)
		close(read)
		<-drained
	})
}

func TestClosingEndsAWaitWheneverItIsAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // a wait that never ends fails the test
		var early, late gate.Gate
		closing := early.Closing()
		select {
		case <-closing:
			t.Fatal("the gate is open")
		default:
		}
		early.Close()
		late.Close()
		<-closing
		<-late.Closing()
	})
}
