package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/bench/internal/job"
)

func TestChooseCases(t *testing.T) {
	choose := func(args ...string) ([]benchCase, error) {
		o, err := parseOptions(args)
		require.NoError(t, err)
		return chooseCases(o)
	}
	all, err := choose()
	require.NoError(t, err)
	seen, peers := map[string]bool{}, allPeers("")
	for _, c := range all {
		assert.False(t, seen[c.Name], "%s is there twice", c.Name)
		assert.True(t, c.Base == "" || seen[c.Base], "%s comes before its base", c.Name)
		seen[c.Name] = true
		assert.Subset(t, peers, c.contenders())
		for name := range c.Goals {
			assert.Contains(t, peers, name)
		}
	}

	one, err := choose("-scale", "0.5", "-quick", "-cases", "^pairs$", "-peers", "spark")
	require.NoError(t, err)
	require.Len(t, one, 1)
	assert.Equal(t, 5*million, one[0].Job.Data.N)
	assert.Equal(t, []string{"spark"}, one[0].contenders())

	_, err = choose("-suites", "odd")
	assert.ErrorContains(t, err, `unknown suite "odd"`)
	_, err = choose("-cases", "odd")
	assert.ErrorContains(t, err, "no case")
}

// TestCommandOutputIsChecked has cp, which does not sort, stand in for a contender.
func TestCommandOutputIsChecked(t *testing.T) {
	h := &harness{options: &options{rounds: 2, timeout: time.Minute, work: t.TempDir()}, found: map[string]peerStatus{}}
	h.bin, h.data = h.work, h.work
	_, err := output(t.Context(), "go", "build", "-o", h.bin, "./internal/meter")
	require.NoError(t, err)
	cp := peer{command: func(t job.Trial) []string { return []string{"cp", t.Input, t.Output} }}
	h.programs = map[string]peer{"gnu": cp, "floor": cp, "duckdb": {prepare: version("./absent"), install: "get it"}}

	c, err := h.runCase(t.Context(), benchCase{Job: lines(uniform(100, 16), mib), only: []string{"gnu", "duckdb", "floor"}})
	require.NoError(t, err)
	assert.Contains(t, c.Results[0].Problem, "out of order")
	assert.Contains(t, c.Results[1].Problem, "get it")
	assert.Len(t, c.Results[2].Seconds, 2)
	assert.NoError(t, c.fault())
}

func TestReport(t *testing.T) {
	duck := &contenderResult{Name: "duckdb"}
	duck.fail(errors.New("Out of Memory Error: failed to pin block"))
	c := caseResult{
		benchCase{Name: "a", Title: "Some lines", Job: lines(uniform(1000, 100), mib), Goals: goals{"gnu": 5}},
		[]*contenderResult{
			{Name: "tungsort", Seconds: []float64{9, 1, 2}},
			{Name: "gnu", Title: "GNU sort", Seconds: []float64{7, 9}},
			duck,
		},
	}
	c.summarize()
	var table strings.Builder
	c.print(&table)
	assert.Contains(t, table.String(), "| 4.00× |  | 5×: **missed** |")
	assert.Contains(t, table.String(), "cannot sort within the budget")

	results, chart := filepath.Join(t.TempDir(), "results.json"), filepath.Join(t.TempDir(), "chart.svg")
	require.NoError(t, report{Cases: []caseResult{c}}.save(results))
	require.NoError(t, drawChart(results, chart))
	svg, err := os.ReadFile(chart)
	require.NoError(t, err)
	assert.Contains(t, string(svg), "Some lines")
	assert.Contains(t, string(svg), "4.0× GNU sort")
}
