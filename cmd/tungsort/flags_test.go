package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Scripts depend on every spelling here. Add to the list, and never take from it.
func TestEveryFlagIsStillAccepted(t *testing.T) {
	for command, flags := range map[string][]string{
		"sort": {
			"-b", "--ignore-leading-blanks", "-f", "--ignore-case", "-n", "--numeric-sort", "--sort numeric",
			"-r", "--reverse", "-s", "--stable", "-u", "--unique", "-z", "--zero-terminated", "-m", "--merge",
			"-k 1.2bfnr,3.4bfnr", "--key 2", "-t ,", `-t \0`, "--field-separator ,", "--header 1",
			"-c", "-C", "--check", "--check=diagnose-first", "--check=quiet", "--check=silent", "--check-quiet",
			"-o out", "--output out", "-S 1M", "-S 10%", "--buffer-size 1G", "-T .", "--temporary-directory .",
			"--parallel 2", "--codec none", "--codec lz4", "--codec snappy", "--codec zstd", "--stats",
			"--help", "--version",
			"-d", "--dictionary-order", "-g", "--general-numeric-sort", "-h", "--human-numeric-sort",
			"-i", "--ignore-nonprinting", "-M", "--month-sort", "-R", "--random-sort", "-V", "--version-sort",
			"--sort general-numeric", "--sort human-numeric", "--sort month", "--sort random", "--sort version",
			"-k 1diRV", "-k 1g", "-k 1h", "-k 1M", "--random-source source", "--files0-from list", "--batch-size 2",
			"--compress-program gzip", "--encrypt", "+1 -2", "--rev", "--check=q", "-k +1", "-S +1M", "-y 0",
			"--header-per-file", "--csv", "--csv --by name:nr", "-S=64M", "-t=,", "-r=false", "--reverse=false", "--header 0x10",
			"--count", "--limit 1", "--header-prefix #", "--no-auto-compress", "--progress", "--progress=false",
			"--csv --no-quotes", "--csv --null NA", "--csv --decimal-comma", "--csv -k1t --time-format %F",
		},
		"": {"-h", "--help", "-v", "--version", "help", "completion bash", "completion fish", "completion powershell", "completion zsh"},
		// With --help these are parsed, and nothing is run.
		"inspect spill --help":   {"--codec none", "--codec lz4", "--codec snappy", "--codec zstd"},
		"inspect saved --help":   {"--summary"},
		"inspect shuffle --help": {"--codec zstd", "--summary", "--no-verify"},
		"pressure --help": {
			"--size 1M", "--budgets 1M,2M", "--sorters 1,2", "--keys random", "--codec lz4", "--parallel 2",
			"-T .", "--temporary-directory .", "--json", "--svg out",
			"--crowd", "--crowd-rate 10", "--crowd-size 1K", "--cap 50", "--scratch-speed 100M",
		},
	} {
		t.Chdir(t.TempDir())
		writeFile(t, ".", "source", "sixteen bytes or more")
		writeFile(t, ".", "list", os.DevNull)
		for _, flag := range flags {
			got := tungsort("", strings.Fields(command+" "+flag)...)
			assert.Zero(t, got.status, "%s %s: %s", command, flag, got.stderr)
		}
	}
}

func TestHelpVersionAndCompletion(t *testing.T) {
	assert.Regexp(t, `^tungsort version \S+\n$`, tungsort("", "--version").stdout)
	assert.Equal(t, tungsort("", "--version"), tungsort("", "sort", "--version"))
	assert.Contains(t, tungsort("", "sort", "--help").stdout, "no CSV quoting")
	for _, command := range []string{"", "sort", "inspect saved", "inspect shuffle", "inspect spill", "pressure"} {
		assert.Contains(t, tungsort("", strings.Fields(command+" --help")...).stdout, "Examples:")
	}
	assert.Contains(t, tungsort("", "__complete", "sort", "--codec", "").stdout, "snappy\n")
	for _, args := range [][]string{{"nonsense"}, {"inspect", "nonsense"}} {
		got := tungsort("", args...)
		require.Equal(t, statusTrouble, got.status)
		assert.Contains(t, got.stderr, `"nonsense"`)
	}
}
