package pressure

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

func TestPercentile(t *testing.T) {
	var times []time.Duration
	for i := range time.Duration(200) {
		times = append(times, (i+1)*time.Second)
	}
	require.Equal(t, []float64{100, 198, 200, 1, 0},
		[]float64{percentile(times, 50), percentile(times, 99), percentile(times, 100), percentile(times[:1], 50), percentile(nil, 99)})
}

// The clock is synctest's, on which only waiting takes time.
func TestACrowdThatIsKeptOutWaitsAndThenOverflows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, err := memory.NewManager(memory.Options{Limit: 8 << 20})
		require.NoError(t, err)
		full, err := m.Admit(t.Context(), memory.TaskOptions{Reserve: 8 << 20})
		require.NoError(t, err)
		stop := make(chan struct{})
		time.AfterFunc(10*time.Second, func() {
			close(stop)
			require.NoError(t, full.Close())
		})
		crowd := &crowdRun{Crowd: Crowd{Rate: 200, Bytes: recordSize}, manager: m, opts: tungsort.Options{Workers: 1}, shape: findShape("random")}
		got, err := crowd.run(t.Context(), stop)
		require.NoError(t, err)
		require.Equal(t, mostAtOnce, got.Finished)
		require.EqualValues(t, mostAtOnce, got.Waits)
		require.InEpsilon(t, 2000-mostAtOnce, got.Refusals, 0.15)
		require.InEpsilon(t, 7.5, got.Median, 0.05, "those that got in line came in the first 5 s")
		require.EqualValues(t, 10, got.Max)
		require.NoError(t, m.Close())
	})
}

func TestASlowSpaceCountsReadsAndWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, err := newSlowSpace(t.Context(), testutil.NewSpace(t, nil), 100_000).Create()
		require.NoError(t, err)
		start, data := time.Now(), make([]byte, 200_000)
		_, err = f.Write(data)
		require.NoError(t, err)
		_, err = f.ReadAt(data[:100_000], 0)
		require.NoError(t, err)
		require.InEpsilon(t, 3, time.Since(start).Seconds(), 0.01)
		require.NoError(t, f.Close())
	})
}
