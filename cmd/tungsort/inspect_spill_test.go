package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/golden"
)

func TestInspectSpillPrintsSparksFiles(t *testing.T) {
	paths, err := filepath.Glob(golden.Path(t, "spill/*.spill"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		parts := strings.Split(filepath.Base(path), ".")
		got := tungsort("", "inspect", "spill", path, "--codec", parts[1])
		require.Zero(t, got.status, got.stderr)
		lines, rows := slices.Collect(strings.Lines(got.stdout)), golden.Table(t, "spill/"+parts[0]+".tsv")
		require.Len(t, lines, len(rows), path)
		for i, row := range rows {
			cells := strings.Split(strings.TrimSuffix(lines[i], "\n"), "\t")
			if strings.HasPrefix(row["payload"], "sha256:") {
				payload, err := hex.DecodeString(cells[2])
				require.NoError(t, err)
				cells[2] = fmt.Sprintf("sha256:%x", sha256.Sum256(payload))
			}
			require.Equal(t, []string{row["prefix"], row["length"], cmp.Or(row["payload"], "-")}, cells, path)
		}
	}
}

func TestInspectSpillPrintsWhatSparkPrints(t *testing.T) {
	path := golden.Path(t, "spill/zero-length.lz4.spill")
	assert.Equal(t, golden.Oracle(t, "read-spill", path, "lz4"), tungsort("", "inspect", "spill", path).stdout)
}

func TestInspectSpillWithTheWrongCodec(t *testing.T) {
	path := golden.Path(t, "spill/odd-lengths.zstd.spill")
	got := tungsort("", "inspect", "spill", path, "--codec", "snappy")
	assert.Equal(t, statusTrouble, got.status)
	assert.Contains(t, got.stderr, path+", read with --codec snappy")
}
