package main

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
)

func TestChooseCases(t *testing.T) {
	choose := func(args ...string) ([]benchCase, error) {
		o, err := parseOptions(args)
		require.NoError(t, err)
		return chooseCases(o)
	}
	usual, err := choose()
	require.NoError(t, err)
	disk, err := choose("-suites", "disk", "-available", "2GB")
	require.NoError(t, err)
	for _, c := range usual {
		assert.Zero(t, c.Job.Available, c.Name)
	}
	for _, c := range disk {
		assert.EqualValues(t, 2e9, c.Job.Available, c.Name)
	}
	all := slices.Concat(usual, disk)
	seen, peers := map[string]bool{}, allPeers("", "")
	for _, c := range all {
		assert.False(t, seen[c.Name], "%s is there twice", c.Name)
		seen[c.Name] = true
		for _, name := range slices.AppendSeq(c.contenders(), maps.Keys(c.Goals)) {
			program, _ := splitWorkers(name)
			assert.Contains(t, peers, program)
		}
	}

	one, err := choose("-scale", "0.5", "-quick", "-cases", "^pairs$", "-peers", "spark")
	require.NoError(t, err)
	require.Len(t, one, 1)
	assert.Equal(t, 5*million, one[0].Job.Data.N)
	assert.Equal(t, []string{"spark"}, one[0].contenders())

	some, err := choose("-cases", "^(records-16m|scratch/encrypted|writers/16)$", "-baseline", "..", "-skip", "16m:(spark|lanrat)|floor|-1$")
	require.NoError(t, err)
	require.Len(t, some, 3)
	assert.Equal(t, []string{"tungsort", "baseline"}, some[0].contenders())
	assert.Equal(t, []string{"tungsort", "tungsort-plain"}, some[1].contenders())
	assert.Equal(t, []string{"tungsort"}, some[2].contenders())

	full, err := choose("-full")
	require.NoError(t, err)
	assert.Len(t, full, len(all))

	for _, size := range []string{"lots", "1MB"} {
		_, err = parseOptions([]string{"-available", size})
		assert.ErrorContains(t, err, "-available")
	}
	_, err = choose("-suites", "odd")
	assert.ErrorContains(t, err, `unknown suite "odd"`)
	_, err = choose("-cases", "odd")
	assert.ErrorContains(t, err, "no case")
}

func TestFullRunRepeatsOnlyWhatIsQuick(t *testing.T) {
	o, err := parseOptions([]string{"-full"})
	require.NoError(t, err)
	h := &harness{options: o}
	assert.Equal(t, 3, h.roundsOf(benchCase{Suite: "headline"}, "tungsort"))
	assert.Equal(t, 1, h.roundsOf(benchCase{Suite: "headline"}, "spark"))
	assert.Equal(t, 1, h.roundsOf(benchCase{Suite: diskSuite}, "tungsort"))
}

// TestSerialStagesNameRealFunctions fails after a renaming that would make a stage look free.
func TestSerialStagesNameRealFunctions(t *testing.T) {
	dir := t.TempDir()
	_, err := output(t.Context(), "go", "build", "-o", dir, "./internal/worker")
	require.NoError(t, err)
	_, err = output(t.Context(), "go", "build", "-C", "..", "-o", dir, "./cmd/tungsort")
	require.NoError(t, err)
	programs, err := os.ReadDir(dir)
	require.NoError(t, err)
	var names string // a program has the name of every function, inlined or not, with a zero after it
	for _, program := range programs {
		content, err := os.ReadFile(filepath.Join(dir, program.Name()))
		require.NoError(t, err)
		names += strings.ReplaceAll(string(content), "\x00", "\n")
	}
	for _, s := range serialStages {
		for _, function := range s.functions {
			assert.True(t, stage{functions: []string{function}}.has(names), function)
		}
	}
}

// TestCommandOutputIsChecked has cp, which does not sort, stand in for a contender.
func TestCommandOutputIsChecked(t *testing.T) {
	h := &harness{options: &options{rounds: 3, peerRounds: 2, timeout: time.Minute, work: t.TempDir()}, found: map[string]peerStatus{}}
	h.bin, h.data = h.work, h.work
	_, err := output(t.Context(), "go", "build", "-o", h.bin, "./internal/meter")
	require.NoError(t, err)
	cp := peer{command: func(t job.Trial) []string { return []string{"cp", t.Input, t.Output} }}
	// The first of its outputs is right, and must not vouch for the second.
	rightOnce := peer{command: func(t job.Trial) []string {
		script := `if mkdir "$0"; then LC_ALL=C sort "$1"; else cat "$1"; fi >"$2"`
		return []string{"sh", "-c", script, filepath.Join(h.work, "ran"), t.Input, t.Output}
	}}
	sort := peer{command: func(t job.Trial) []string { return []string{"env", "LC_ALL=C", "sort", "-o", t.Output, t.Input} }}
	h.programs = map[string]peer{"gnu": cp, "flaky": rightOnce, "steady": sort, "floor": cp, "duckdb": {prepare: version("./absent"), install: "get it"}}

	c, err := h.runCase(t.Context(), benchCase{Job: lines(uniform(100, 16), mib), only: []string{"gnu", "duckdb", "floor", "flaky", "steady"}})
	require.NoError(t, err)
	assert.Contains(t, c.Results[0].Problem, "out of order")
	assert.Contains(t, c.Results[1].Problem, "get it")
	assert.Len(t, c.Results[2].Seconds, 3)
	assert.Contains(t, c.Results[3].Problem, "out of order")
	assert.Len(t, c.Results[4].Seconds, 2)
	assert.NoError(t, c.fault())
}

func TestPrintedFigures(t *testing.T) {
	const worker = "bytes spilled: 5\nbytes spilled: 70\n1.5 s\nCPU seconds: 2.75\n"
	const duckDB = "checked\n42\nRun Time (s): real 9.000 user 9.000000 sys 0.000000\n" +
		"42\nRun Time (s): real 1.500 user 2.500000 sys 0.250000\n42\nRun Time (s): real 1.000 user 1.000000 sys 0.000000\n"
	for _, printed := range []string{worker, duckDB} {
		wall, cpu, err := printedTimes(printed)
		require.NoError(t, err)
		assert.Equal(t, []float64{1.5, 2.75}, []float64{wall, cpu})
	}
	_, _, err := printedTimes("42\n")
	assert.ErrorContains(t, err, "not a time")
	assert.Equal(t, 70.0, printedStat(worker, "bytes spilled"))
}

// TestDuckDBEngineChecksItself spoils the query, and expects DuckDB to notice.
func TestDuckDBEngineChecksItself(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip(err)
	}
	for _, c := range []struct {
		extras       job.Extras
		right, wrong string
	}{
		{job.Extras{}, "ORDER BY k", "ORDER BY i"},
		{job.Extras{Limit: 10}, "LIMIT 10", "LIMIT 10 OFFSET 2"},
		{job.Extras{Fold: true}, "sum(i)", "max(i)"},
	} {
		set := data.Set{Keys: data.Uniform, N: 3000, Size: 32}
		if c.extras.Fold {
			set.Keys = data.FewGroups
		}
		trial := job.Trial{Job: withExtras(set, mib, c.extras), TempDir: t.TempDir()}
		trial.Workers = 2
		argv := duckDBEngine(trial)
		_, err := output(t.Context(), argv...)
		require.NoError(t, err)
		for i := range argv {
			argv[i] = strings.ReplaceAll(argv[i], c.right, c.wrong)
		}
		_, err = output(t.Context(), argv...)
		assert.ErrorContains(t, err, "wrong output", c.wrong)
	}
}

// TestDuckDBTablesHaveTheShapes compares DuckDB's records with the harness's by their mean size.
func TestDuckDBTablesHaveTheShapes(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip(err)
	}
	const n = 5000
	for set, size := range map[data.Set]string{
		{Keys: data.Mixed, N: n}: "octet_length(k) + octet_length(v)",
		{Keys: data.Index, N: n}: "octet_length(k) + 8",
		{Keys: data.URLs, N: n}:  "strlen(k) + 8",
		uniform(n, 2000):         "8 + octet_length(v)",
	} {
		in, err := prepareInput(t.TempDir(), records(set, mib))
		require.NoError(t, err)
		trial := job.Trial{Job: job.Job{Workers: 1}, TempDir: t.TempDir()}
		printed, err := output(t.Context(), duckDB(trial, "SELECT sum("+size+") FROM ("+duckDBTable(set)+")")...)
		require.NoError(t, err)
		bytes, err := strconv.Atoi(printed)
		require.NoError(t, err)
		assert.InEpsilon(t, in.bytes, bytes, 0.02, set)
	}
}

func result(name, title string, seconds ...float64) *contenderResult {
	return &contenderResult{Name: name, Title: title, Workers: 2, Seconds: seconds, CPUSeconds: seconds, BytesSpilled: 50}
}

func TestReport(t *testing.T) {
	duck := &contenderResult{Name: "duckdb"}
	duck.fail(errors.New("Out of Memory Error: failed to pin block"))
	r := report{Cases: []caseResult{{
		benchCase{
			Name: "a", Suite: "headline", Title: "Some lines", Job: lines(uniform(1000, 100), mib),
			Goals: goals{"gnu": 5}, Targets: targets{spilled: 0.6},
		},
		100, 0, []*contenderResult{result("tungsort", "", 9, 1, 2), result("gnu", "GNU sort", 7, 9), result("slices", "Quick", 1), duck},
	}, {
		benchCase{Name: "b", Suite: "cores", Job: lines(uniform(1000, 100), mib), Targets: targets{efficiency: 0.9}},
		100, 0, []*contenderResult{result("tungsort", "", 2), result("tungsort-1", "", 3), result("gnu", "Undrawn", 5)},
	}}}
	var tables, summary strings.Builder
	for _, c := range r.Cases {
		c.summarize()
		c.print(&tables)
	}
	assert.Contains(t, tables.String(), "| 4.00× |  | 5×: **missed** |")
	assert.Contains(t, tables.String(), "cannot sort within the budget")
	assert.Contains(t, tables.String(), "added: 0.5. Goal at most 0.6: met.")
	assert.Contains(t, tables.String(), "workers: 0.75. Goal at least 0.9: **missed**.")

	results, chart := filepath.Join(t.TempDir(), "results.json"), filepath.Join(t.TempDir(), "chart.svg")
	require.NoError(t, r.save(results))
	r, err := loadReport(results)
	require.NoError(t, err)
	r.printSummary(&summary)
	assert.Contains(t, summary.String(), "4.0× GNU sort; **0.50× Quick**")
	assert.Contains(t, summary.String(), "| 3.00 s | 1.50× with 2 |")
	assert.NotContains(t, strings.ToLower(summary.String()), "goal")
	var misses strings.Builder
	r.printMisses(&misses)
	assert.Contains(t, misses.String(), "- a: 4.00× GNU sort. Goal 5×: **missed**.\n- b: Speed over one")

	require.NoError(t, r.drawChart(chart))
	svg, err := os.ReadFile(chart)
	require.NoError(t, err)
	assert.Contains(t, string(svg), "Some lines")
	assert.Contains(t, string(svg), "4.0× GNU sort")
	assert.Contains(t, string(svg), "0.50× Quick")
	assert.NotContains(t, string(svg), "Undrawn")
}

func TestRunsCombineWithTheDiskSuiteFirst(t *testing.T) {
	dir := t.TempDir()
	saved := func(name, machine string, c caseResult) string {
		c.summarize()
		path := filepath.Join(dir, name)
		peers := map[string]peerStatus{"tungsort": {Title: "tungsort", Version: name}}
		require.NoError(t, report{Machine: machine, Peers: peers, Cases: []caseResult{c}}.save(path))
		return path
	}
	cached := func(gnuSeconds float64) caseResult {
		return caseResult{
			benchCase: benchCase{Name: "a", Suite: "headline", Title: "Few lines", Job: lines(uniform(10, 100), mib)},
			Results:   []*contenderResult{result("tungsort", "", 1), result("gnu", "GNU sort", gnuSeconds)},
		}
	}
	direct := result("direct", "Yardstick", 5)
	direct.WriteRates, direct.ReadRates = []float64{2e9}, []float64{3e9}
	disk := caseResult{
		benchCase:  benchCase{Name: "b", Suite: diskSuite, Title: "Many lines", Job: lines(uniform(10, 100), mib), Targets: targets{timeOverDirect: 1.5}},
		BytesAdded: 5e9, MostAvailable: 1.2e9, Results: []*contenderResult{result("tungsort", "", 8), direct, result("gnu", "GNU sort", 48)},
	}
	paths := []string{saved("old", "m", cached(2)), saved("new", "m", cached(3)), saved("disk", "m", disk)}
	assert.Contains(t, disk.targetVerdicts()[0], "1.6. Goal at most 1.5: **missed**")

	r, err := loadReports(append(paths, paths[2])) // a version that comes twice is named once
	require.NoError(t, err)
	var summary strings.Builder
	r.printSummary(&summary)
	assert.Regexp(t, `(?s)### Larger than memory.*Many lines.*### Beside the peers, in memory or the page cache.*3\.0× GNU sort`, summary.String())
	assert.Contains(t, summary.String(), "| 5.0 GB | 1.2 GB | 8.0 s | 5.0 s | 1.60× | 2,000 MB/s | 3,000 MB/s |")
	assert.Contains(t, summary.String(), "tungsort: old, and new, and disk")
	assert.NotContains(t, summary.String(), "2.0× GNU sort")
	assert.NotContains(t, summary.String(), "Yardstick")

	chart := filepath.Join(dir, "chart.svg")
	require.NoError(t, r.drawChart(chart))
	svg, err := os.ReadFile(chart)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)Larger than memory.*6\.0× GNU sort.*page cache.*3\.0× GNU sort`, string(svg))

	_, err = loadReports(append(paths, saved("elsewhere", "another machine", disk)))
	assert.ErrorContains(t, err, "another machine")
}
