package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/golden"
)

func sparkMapOutput(t *testing.T, name string) string {
	return golden.Path(t, "shuffle/"+name+"/shuffle_0_0_0.data")
}

func TestInspectShufflePrintsSparksFiles(t *testing.T) {
	for _, name := range []string{"sort-none", "unsafe-spills-zstd", "bypass-crc32c-lz4", "unsafe-no-records-lz4"} {
		var want strings.Builder
		for _, row := range golden.Table(t, "shuffle/"+name+"/records.tsv") {
			fmt.Fprintf(&want, "%s\t%s\t%s\n", row["partition"], row["length"], row["row"])
		}
		got := tungsort("", "inspect", "shuffle", sparkMapOutput(t, name), "--codec", name[strings.LastIndex(name, "-")+1:])
		require.Zero(t, got.status, got.stderr)
		assert.Equal(t, want.String(), got.stdout, name)
	}
}

func TestInspectShufflePrintsWhatSparkPrints(t *testing.T) {
	path := sparkMapOutput(t, "unsafe-large-lz4")
	want := golden.Oracle(t, "read-shuffle", path, strings.TrimSuffix(path, "data")+"index", "lz4")
	assert.Equal(t, want, tungsort("", "inspect", "shuffle", path).stdout)
}

func TestInspectShuffleVerifies(t *testing.T) {
	path := sparkMapOutput(t, "unsafe-slow-merge-lz4")
	for _, flag := range []string{"--summary", "--codec=lz4"} {
		got := tungsort("", "inspect", "shuffle", path, flag)
		assert.Equal(t, statusTrouble, got.status)
		assert.Contains(t, got.stderr, "partition 0: corrupt data: the block's ADLER32")
		assert.Zero(t, tungsort("", "inspect", "shuffle", path, flag, "--no-verify").status)
	}
	lone := filepath.Join(t.TempDir(), "lone.data")
	require.NoError(t, os.WriteFile(lone, nil, 0o600))
	assert.Contains(t, tungsort("", "inspect", "shuffle", lone).stderr, "lone.index")
	assert.Contains(t, tungsort("", "inspect", "shuffle", sparkMapOutput(t, "sort-zstd")).stderr, "read with --codec lz4")
}

func TestInspectShuffleSummary(t *testing.T) {
	got := tungsort("", "inspect", "shuffle", sparkMapOutput(t, "sort-none"), "--summary").stdout
	assert.Contains(t, got, "partition\tbytes\n0\t0\n1\t1720\n")
	assert.Contains(t, got, "6696 bytes in 8 partitions, of which 4 are empty\nskew 2.")
}
