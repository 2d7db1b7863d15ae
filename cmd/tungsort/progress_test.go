package main

import (
	"os"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhenProgressShows(t *testing.T) {
	name := writeFile(t, t.TempDir(), "in", "a\n")
	file, err := os.Open(name)
	require.NoError(t, err)
	pipe, other, err := os.Pipe()
	require.NoError(t, err)
	for _, f := range []*os.File{file, pipe, other} {
		defer func() { require.NoError(t, f.Close()) }()
	}
	for _, c := range []struct {
		args                      []string
		stdin                     *os.File
		namedSort, terminal, want bool
	}{
		{args: []string{name}, stdin: pipe, terminal: true, want: true},
		{args: []string{"-"}, stdin: file, terminal: true, want: true},
		{args: []string{name}},
		{args: []string{name, "-"}, stdin: pipe, terminal: true},
		{args: []string{name}, terminal: true, namedSort: true},
		{args: []string{name, "-c"}, terminal: true},
		{args: []string{name, "--progress=false"}, terminal: true},
		{args: []string{"-", "--progress"}, stdin: pipe, namedSort: true, want: true},
	} {
		cmd, flags := new(cobra.Command), sortFlags{namedSort: c.namedSort}
		flags.register(cmd)
		require.NoError(t, cmd.ParseFlags(c.args))
		total, err := totalSize(cmd.Flags().Args(), c.stdin)
		require.NoError(t, err)
		assert.Equal(t, c.want, flags.showsProgress(cmd, c.terminal, total), c)
	}
	got := tungsort("b\na\n", "sort", "--progress")
	assert.Equal(t, "a\nb\n", got.stdout)
	assert.Regexp(t, `^\rreading 4 B.*\r +\r$`, got.stderr)
}
