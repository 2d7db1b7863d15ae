package exchange_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/exchange"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

func TestMemoryLimitBesideManagerCapsAllTheWork(t *testing.T) {
	rows, opts := randomEntries(4, 100_000, 1<<40, 0), options(t, 64<<20)
	opts.MemoryLimit = int64(testutil.InPages(2 << 20))
	assert.True(t, sameRows(rows, read(t, open(t, tableOf(rows...), clustered(4), opts))))
	assert.LessOrEqual(t, opts.Manager.Snapshot().Peak, opts.MemoryLimit)

	opts.MemoryLimit = 1000
	_, err := exchange.New(t.Context(), tableOf(rows...), clustered(4), opts)
	assert.ErrorContains(t, err, "the task's limit of 1000")
}

// Another stage's extra worker keeps 8 MiB of 16 for a time. The clock is synctest's.
func TestAShortStageWaitsJustAsLongAsItCanHelp(t *testing.T) {
	for name, c := range map[string]struct {
		need         int64
		kept, waited time.Duration
		err          error
	}{
		"it goes on once the worker ends": {need: 10 << 20, kept: 7 * time.Second, waited: 7 * time.Second},
		"it fails if that is not enough":  {need: 16 << 20, kept: 7 * time.Second, waited: 7 * time.Second, err: tungsort.ErrOutOfMemory},
		"it gives up after 30 s":          {need: 10 << 20, kept: time.Hour, waited: 30 * time.Second, err: tungsort.ErrOutOfMemory},
	} {
		synctest.Test(t, func(t *testing.T) {
			in, opts := tableOf(randomEntries(1, 100, 100, 0)...), options(t, 16<<20)
			first, done := open(t, in, clustered(2), opts), make(chan error)
			go func() {
				done <- first.Run(t.Context(), func(ctx context.Context, task *memory.Task, p int, _ exchange.Rows) error {
					mem, err := task.NewConsumer(ctx, memory.ConsumerOptions{Reserve: int64(p) * 8 << 20})
					if err != nil {
						return err
					}
					time.Sleep(time.Second + time.Duration(p)*c.kept)
					return mem.Close()
				})
			}()
			time.Sleep(time.Second)
			start := time.Now()
			second, err := exchange.New(t.Context(), hungry(in, c.need, func(error) {}), clustered(2), opts)
			assert.Equal(t, c.waited, time.Since(start), name)
			assert.ErrorIs(t, err, c.err, name)
			if err == nil {
				assert.NoError(t, second.Close())
			}
			require.NoError(t, <-done)
		})
	}
}
