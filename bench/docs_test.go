package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestFullRunFillsTheDocs gives every contender of a full run a time, and updates a copy of the real page.
func TestFullRunFillsTheDocs(t *testing.T) {
	o, err := parseOptions([]string{"-full"})
	require.NoError(t, err)
	cases, err := chooseCases(o)
	require.NoError(t, err)
	r := report{Machine: "An abacus", Scale: 1}
	for _, c := range cases {
		timed := caseResult{benchCase: c}
		for _, name := range c.contenders() {
			one := result(name, "Contender "+name, 2)
			one.WriteRates, one.ReadRates = []float64{1e9}, []float64{1e9}
			if c.serial {
				one.Samples.count("main.main\n", 10)
			}
			timed.Results = append(timed.Results, one)
		}
		if c.Suite == "cores" { // on one core, a sweep has no such contender
			timed.Results = append(timed.Results, result("tungsort-1", "", 3))
		}
		timed.summarize()
		r.Cases = append(r.Cases, timed)
	}
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	before, path := read("../docs/performance.md"), filepath.Join(t.TempDir(), "performance.md")
	require.NoError(t, os.WriteFile(path, []byte(before), 0o666))

	partial, small := r, r
	partial.Cases, small.Scale = r.Cases[len(largerThanMemory()):], 0.3
	assert.ErrorContains(t, partial.updateDocs(path), "Larger than memory")
	assert.ErrorContains(t, small.updateDocs(path), "-scale 0.3")
	require.Equal(t, before, read(path))

	require.NoError(t, r.updateDocs(path))
	after := read(path)
	assert.Contains(t, after, "- An abacus\n")
	for _, c := range r.Cases {
		assert.Contains(t, after, "| "+c.label()+" |")
	}
	assert.Equal(t, generated.ReplaceAllString(before, "$1"), generated.ReplaceAllString(after, "$1"), "the prose has changed")
	assert.FileExists(t, filepath.Join(filepath.Dir(path), chartFile))

	require.NoError(t, r.updateDocs(path))
	assert.Equal(t, after, read(path))
}
