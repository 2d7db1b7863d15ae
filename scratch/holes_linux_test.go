package scratch

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestHolesArePutOffWhileTheDiskHasRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = maxQueued
		var made []int64
		device, broken, free := make(chan error), errors.New("broken"), int64(freeShare*2*size)
		p := newPuncher(func(off, _ int64) error {
			made = append(made, off/size)
			return <-device
		}, func() int64 { return free })
		add := func(i int64) error {
			defer synctest.Wait()
			return p.add(span{i * size, (i + 1) * size})
		}
		require.NoError(t, add(0))
		require.NoError(t, add(1))
		require.Empty(t, made)
		require.NoError(t, add(2))
		require.Equal(t, []int64{0}, made, "the oldest is made, and nobody waits for it")

		fourth := make(chan error, 1)
		go func() { fourth <- p.add(span{3 * size, 4 * size}) }()
		synctest.Wait()
		require.Empty(t, fourth, "the queue is full")
		device <- broken
		require.ErrorIs(t, <-fourth, broken)

		close(device)
		synctest.Wait()
		free = 0
		require.ErrorIs(t, add(4), broken)
		require.Equal(t, []int64{0, 1, 2, 3, 4}, made, "a full disk gets them all")

		free = freeShare * size
		require.ErrorIs(t, add(5), broken)
		require.ErrorIs(t, p.close(), broken)
		require.Len(t, made, 5, "closing the file frees the rest")
	})
}

func TestCloseDoesNotWaitForAHoleThatHasNotBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range 100 {
			p := newPuncher(func(int64, int64) error { return nil }, func() int64 { return freeShare * maxQueued })
			require.NoError(t, p.add(span{0, maxQueued + 1}))
			require.NoError(t, p.close())
		}
	})
}
