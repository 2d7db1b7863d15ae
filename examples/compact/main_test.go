package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tungsort/tungsort"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func readTable(t *testing.T, table string) map[string]string {
	file, err := os.ReadFile(table)
	require.NoError(t, err)
	result, err := tungsort.Open(t.Context(), tungsort.Options{}, io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
	require.NoError(t, err)
	defer result.Close()
	it, err := result.Read(tungsort.Range{})
	require.NoError(t, err)
	records := map[string]string{}
	for key, value := range it.All() {
		records[string(key)] = string(value)
	}
	require.NoError(t, it.Err())
	return records
}

func TestCompactionsMatchAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	table, want := filepath.Join(t.TempDir(), "table"), map[string]string{}
	for range 3 {
		var changes strings.Builder
		for range 100_000 {
			key := fmt.Sprint("user/", rng.IntN(150_000))
			if rng.IntN(4) == 0 {
				delete(want, key)
			} else {
				want[key] = "\t" + strings.Repeat(fmt.Sprint(rng.Uint32()), rng.IntN(10))
			}
			fmt.Fprintf(&changes, "%s%s\n", key, want[key])
		}
		live, err := compact(t.Context(), table, strings.NewReader(changes.String()), 4<<20)
		require.NoError(t, err)
		require.EqualValues(t, len(want), live)
		require.Equal(t, want, readTable(t, table))
	}
}

func TestADamagedTableIsLeftAsItIs(t *testing.T) {
	dir := t.TempDir()
	table := filepath.Join(dir, "table")
	_, err := compact(t.Context(), table, strings.NewReader("fig\tpurple\n"), 4<<20)
	require.NoError(t, err)
	damaged, err := os.ReadFile(table)
	require.NoError(t, err)
	damaged[bytes.Index(damaged, []byte("purple"))]++
	require.NoError(t, os.WriteFile(table, damaged, 0o600))

	_, err = compact(t.Context(), table, strings.NewReader("pear\tgreen\n"), 4<<20)
	require.ErrorIs(t, err, tungsort.ErrCorrupt)
	after, err := os.ReadFile(table)
	require.NoError(t, err)
	require.Equal(t, damaged, after)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
}
