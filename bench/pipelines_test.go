package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/bench/internal/job"
)

// GNU sort stands in for every contender, and must give what each script's plan expects.
func TestScriptsAreChecked(t *testing.T) {
	if _, err := gnuVersion(t.Context()); err != nil {
		t.Skip(err)
	}
	for _, c := range pipelines() {
		c.Job.Data.N, c.Job.Workers = min(c.Job.Data.N, 2000), 1
		dir := t.TempDir()
		in, err := prepareInput(dir, c.Job)
		require.NoError(t, err)
		trial := job.Trial{Job: c.Job, Input: in.path, Output: filepath.Join(dir, "output"), TempDir: dir}
		argv := scriptCommand("", "gnu", trial)
		require.NoError(t, exec.CommandContext(t.Context(), argv[0], argv[1:]...).Run(), c.Name)
		require.NoError(t, checkScript(trial), c.Name)

		require.NoError(t, os.Truncate(trial.Output, 1))
		require.ErrorContains(t, checkScript(trial), "wrong output", c.Name)
	}
}
