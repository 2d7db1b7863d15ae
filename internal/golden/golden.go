// Package golden gives tests the files that Spark 4.1.2 wrote, which are kept
// under testdata/spark, and the oracle that asks a real Spark.
package golden

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns the repository's top directory.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "testdata", "spark", "origin.tsv")); err == nil {
			return dir
		}
		require.NotEqual(t, dir, filepath.Dir(dir), "no testdata/spark above the working directory")
		dir = filepath.Dir(dir)
	}
}

// Path returns the path of a file under testdata/spark.
func Path(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(Root(t), "testdata", "spark", filepath.FromSlash(name))
}

// Table reads a TSV file under testdata/spark. Each row maps a column's name
// to its cell, and the empty cell "-" reads as "".
func Table(t testing.TB, name string) []map[string]string {
	t.Helper()
	text, err := os.ReadFile(Path(t, name))
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	columns := strings.Split(lines[0], "\t")
	rows := make([]map[string]string, 0, len(lines)-1)
	for _, line := range lines[1:] {
		cells := strings.Split(line, "\t")
		require.Len(t, cells, len(columns))
		row := make(map[string]string, len(columns))
		for i, cell := range cells {
			if cell != "-" {
				row[columns[i]] = cell
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// Word parses a cell that holds 64 bits in hex.
func Word(t testing.TB, cell string) uint64 {
	t.Helper()
	word, err := strconv.ParseUint(cell, 16, 64)
	require.NoError(t, err)
	return word
}

// Int parses a cell that holds a decimal number.
func Int(t testing.TB, cell string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(cell, 10, 64)
	require.NoError(t, err)
	return n
}

// Ints parses a cell that holds a list of decimal numbers.
func Ints(t testing.TB, cell string) (list []int64) {
	t.Helper()
	for item := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == ',' }) {
		list = append(list, Int(t, item))
	}
	return list
}

// Oracle runs spark/oracle/run and returns what it prints. It skips the test
// unless SPARK_JARS names a Spark installation's jars.
func Oracle(t testing.TB, args ...string) string {
	t.Helper()
	if os.Getenv("SPARK_JARS") == "" {
		t.Skip("SPARK_JARS is not set")
	}
	var stderr bytes.Buffer
	// No file of a published module is executable.
	script := filepath.Join(Root(t), "spark", "oracle", "run")
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{script}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}
