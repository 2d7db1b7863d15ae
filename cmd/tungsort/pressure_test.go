package main

import (
	"encoding/json"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/pressure"
	"github.com/tungsort/tungsort/internal/testutil"
)

// letPressureStartCells makes the test binary, started again, act as the command.
func letPressureStartCells(t *testing.T) {
	testutil.Self(t)
	t.Setenv(asCommand, "1")
	t.Setenv("GORACE", "atexit_sleep_ms=0")
}

func TestPressure(t *testing.T) {
	letPressureStartCells(t)
	svg := filepath.Join(t.TempDir(), "plot.svg")
	got := tungsort("", "pressure", "--size=3M", "--budgets=32M,1M,10K", "--sorters=1,2", "--keys=duplicates", "--json", "--svg", svg)
	require.Zero(t, got.status, got.stderr)
	var results []pressure.Result
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &results))
	require.Len(t, results, 6)
	for _, r := range results {
		if r.Budget == 10<<10 {
			assert.Contains(t, r.Skipped, "needs a budget of")
			continue
		}
		assert.EqualValues(t, 3<<20/96, r.Records)
		assert.Equal(t, r.Budget < r.Bytes, r.BytesSpilled > 0)
		assert.LessOrEqual(t, r.PeakCharged, r.Budget)
		assert.Equal(t, runtime.GOOS != "windows", r.PeakResident > 0)
	}
	for _, text := range []string{"<svg", "Throughput", "Peak resident memory, MiB (log scale)", "Budget (log scale)", "2 sorters"} {
		assert.Contains(t, readFile(t, svg), text)
	}

	got = tungsort("", "pressure", "--size=1M", "--budgets=8M", "--sorters=1", "--svg", svg)
	require.Zero(t, got.status, got.stderr)
	assert.Regexp(t, `peak resident +GCs\n +1 +8.0 MiB `, got.stdout)
	for line := range strings.SplitSeq(got.stdout, "\n") {
		assert.LessOrEqual(t, len(line), 80, line)
	}
}

func TestPressureWithACrowd(t *testing.T) {
	letPressureStartCells(t)
	svg := filepath.Join(t.TempDir(), "plot.svg")
	got := tungsort("", "pressure", "--size=3M", "--budgets=200K,4M", "--sorters=1", "--crowd", "--cap=75", "--scratch-speed=1G", "--json", "--svg", svg)
	require.Zero(t, got.status, got.stderr)
	var results []pressure.Result
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &results))
	require.Len(t, results, 2)
	assert.Contains(t, results[0].Skipped, "needs a budget of")
	r := results[1]
	assert.Positive(t, r.BytesSpilled)
	assert.Positive(t, r.Small.Finished)
	assert.Zero(t, r.Small.Refusals)
	assert.IsNonDecreasing(t, []float64{1e-9, r.Small.Median, r.Small.P99, r.Small.Max})
	for _, text := range []string{"Latency of small queries", "99th percentile, 1 sorter", "refused, 1 sorter", "capped at 75%"} {
		assert.Contains(t, readFile(t, svg), text)
	}

	got = tungsort("", "pressure", "--size=1M", "--budgets=8M", "--sorters=1", "--crowd-rate=50")
	require.Zero(t, got.status, got.stderr)
	assert.Regexp(t, `median +99th pct +slowest +waits +refusals\n +1 +8.0 MiB +[1-9]`, got.stdout)
	for line := range strings.SplitSeq(got.stdout, "\n") {
		assert.LessOrEqual(t, len(line), 80, line)
	}
}

func TestPressureCapsTheSorters(t *testing.T) {
	letPressureStartCells(t)
	got := tungsort("", "pressure", "--size=6M", "--budgets=32M", "--sorters=2", "--cap=10", "--json")
	require.Zero(t, got.status, got.stderr)
	var results []pressure.Result
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &results))
	assert.LessOrEqual(t, results[0].PeakCharged, results[0].Budget/10)
	assert.Positive(t, results[0].BytesSpilled)
}

func TestPressureErrorsNameTheCause(t *testing.T) {
	letPressureStartCells(t)
	for args, want := range map[string]string{
		"--keys=zipf":                           `"zipf"`,
		"--sorters=0":                           "sorters is 0",
		"--sorters=x":                           "takes a whole number",
		"-test.x":                               "unknown shorthand",
		"--budgets=1MB":                         `"1MB"`,
		"--budgets=":                            "no budget",
		"--cap=101":                             "the cap is 101",
		"--crowd-rate=0":                        "rate is 0",
		"--crowd-size=95b":                      "size is 95 bytes",
		"--crowd-size=x":                        "--crowd-size",
		"--scratch-speed=fast":                  "--scratch-speed",
		"--size=1b":                             "1 bytes",
		"--size=3M --budgets=1M -T no-such-dir": "no-such-dir",
	} {
		got := tungsort("", strings.Fields("pressure "+args)...)
		assert.Equal(t, statusTrouble, got.status, args)
		assert.Contains(t, got.stderr, want)
	}
}
