package main

import (
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/bench/internal/host"
	"github.com/tungsort/tungsort/bench/internal/job"
)

func TestHolder(t *testing.T) {
	h := &harness{options: &options{work: t.TempDir()}}
	h.bin = h.work
	_, err := output(t.Context(), "go", "build", "-o", h.bin, "./internal/holder")
	require.NoError(t, err)

	t.Run("takes memory until its input ends", func(t *testing.T) {
		before, err := host.Available()
		require.NoError(t, err)
		if before-100*mib < host.LeastAvailable {
			t.Skip("the machine is short of memory already")
		}
		holder, err := startHolder(t.Context(), h.bin, before-100*mib)
		require.NoError(t, err)
		available, err := holder.ask("hold")
		require.NoError(t, err)
		assert.Less(t, available, before-50*mib)
		assert.NoError(t, holder.release())
	})

	t.Run("is the first to be killed for memory", func(t *testing.T) {
		holder, err := startHolder(t.Context(), h.bin, math.MaxInt64)
		require.NoError(t, err)
		_, err = holder.ask("look")
		require.NoError(t, err)
		score, err := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", holder.cmd.Process.Pid))
		require.NoError(t, err)
		assert.Equal(t, "1000\n", string(score))
		assert.NoError(t, holder.release())
	})

	t.Run("refuses to leave too little", func(t *testing.T) {
		holder, err := startHolder(t.Context(), h.bin, host.LeastAvailable-1)
		require.NoError(t, err)
		_, err = holder.ask("look")
		assert.ErrorContains(t, err, "at risk")
	})

	t.Run("a trial that outlasts it does not count, and the next has another", func(t *testing.T) {
		defer h.releaseMemory()
		holdNothing := contest{benchCase: benchCase{Job: job.Job{Available: math.MaxInt64}}}
		_, err := h.startShortage(t.Context(), holdNothing)
		require.NoError(t, err)
		require.NoError(t, h.holder.cmd.Process.Kill())
		assert.ErrorIs(t, h.shortageLasted(), errHolderEnded)
		_, err = h.startShortage(t.Context(), holdNothing)
		require.NoError(t, err)
		assert.NoError(t, h.shortageLasted())
	})
}
