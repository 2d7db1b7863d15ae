package shuffle_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/race"
	checked "github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/shuffle"
)

// The test runs itself again, since a process's peak includes the tests before it.
func TestMillionPartitionsStayResident(t *testing.T) {
	const child = "SHUFFLE_TEST_CHILD"
	if runtime.GOOS != "linux" || race.Enabled || testing.Short() {
		t.Skip("it needs /proc, mapped pages and a second or two")
	}
	if os.Getenv(child) == "" {
		cmd := exec.CommandContext(t.Context(), checked.Self(t), "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"=1", "GOMAXPROCS=64") // each thread adds to resident memory
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		t.Logf("%s", out)
		return
	}

	const partitions, count = 1_000_000, 3_000_000
	r := newRig(t, mib)
	r.task = plainTask(t, 32*mib)
	s := r.register(shuffle.Spec{Maps: 1, Partitions: partitions})
	w, row := r.writer(s, shuffle.WriterOptions{}), make([]byte, 24)
	for i := range count {
		p := int(int64(i) * 7919 % partitions)
		binary.BigEndian.PutUint32(row, uint32(p))
		_ = w.WriteRow(p, row) // Commit reports it
		// The first third spills often. The rest fills the budget, and overflows it.
		if i < count/3 && i%10_000 == 0 {
			require.NoError(t, w.Spill())
		}
	}
	status, err := w.Commit()
	require.NoError(t, err)
	assert.Greater(t, w.Stats().Spills, 100)
	for p := range partitions {
		if status.Size(p) != 3*28 {
			require.Fail(t, "wrong size", "partition %d", p)
		}
	}
	_, peak, _ := strings.Cut(string(contents(t, "/proc/self/status")), "VmHWM:")
	_, code, _ := strings.Cut(peak, "RssFile:")
	// The promise is for a program that only sorts, which has less code than this binary.
	const smallProgram = 4500
	kibibytes := number(t, strings.Fields(peak)[0]) - number(t, strings.Fields(code)[0]) + smallProgram
	assert.Less(t, kibibytes, 48<<10)
	t.Logf("%d spills, %d KiB resident", w.Stats().Spills, kibibytes)

	last := r.read(s, shuffle.ReaderOptions{Partitions: shuffle.Range{Start: partitions - 1000, End: partitions}})
	require.Len(t, last, 3000)
	for _, row := range last {
		require.EqualValues(t, row.partition, binary.BigEndian.Uint32([]byte(row.value)))
	}
}

func TestCopiesGrowWithTheLogarithmOfTheSpills(t *testing.T) {
	if race.Enabled || testing.Short() {
		t.Skip("it spills 80,000 times")
	}
	spilledPerRow := func(count int) float64 {
		r := newRig(t, mib)
		r.task = plainTask(t, 4*mib)
		s, rows := r.register(shuffle.Spec{Maps: 1, Partitions: 1, Strategy: shuffle.Serialized}), randomRows(1, count, 1, 0)
		stats := r.write(s, shuffle.WriterOptions{}, rows, 1)
		same(t, rows, r.read(s, shuffle.ReaderOptions{}))
		return float64(stats.BytesSpilled) / float64(count)
	}
	copies := spilledPerRow(80_000) / spilledPerRow(400)
	assert.Less(t, copies, 3.0, "128 runs are merged at a time")
}

func TestTheLastPackedPartitionAndOneMore(t *testing.T) {
	if race.Enabled || testing.Short() {
		t.Skip("each index has 128 MiB")
	}
	for last, want := range map[int]shuffle.Strategy{1<<24 - 1: shuffle.Serialized, 1 << 24: shuffle.Sort} {
		t.Run(fmt.Sprint(last), func(t *testing.T) {
			r := newRig(t, 2*mib)
			s := r.register(shuffle.Spec{Maps: 1, Partitions: last + 1, Checksum: shuffle.NoChecksum})
			assert.Equal(t, want, s.Strategy())
			rows := []record{{last, "", "last"}, {0, "", "first"}, {last - 1, "", "near"}, {last, "", "again"}}
			r.write(s, shuffle.WriterOptions{}, rows, 3)
			same(t, byPartition(rows), r.read(s, shuffle.ReaderOptions{}))
		})
	}
}
