package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T) *bolt.DB {
	db, err := bolt.Open(filepath.Join(t.TempDir(), "db"), 0o600, &bolt.Options{NoSync: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func TestLoadMatchesMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var input strings.Builder
	want := map[string]string{}
	for range 80_000 {
		key := fmt.Sprint("user/", rng.IntN(50_000))
		want[key] = strings.Repeat(fmt.Sprint(rng.Uint32()), rng.IntN(10))
		fmt.Fprintf(&input, "%s\t%s\n", key, want[key])
	}

	db := open(t)
	stats, err := load(t.Context(), db, strings.NewReader(input.String()), 1<<20)
	require.NoError(t, err)
	require.Positive(t, stats.Runs)

	got := map[string]string{}
	require.NoError(t, db.View(func(tx *bolt.Tx) error {
		b := tx.Bucket([]byte(bucketName))
		pages := b.Stats()
		require.Greater(t, pages.LeafInuse, pages.LeafAlloc*9/10, "the leaves are nearly full")
		return b.ForEach(func(key, value []byte) error {
			got[string(key)] = string(value)
			return nil
		})
	}))
	require.Equal(t, want, got)
}

func TestBadLine(t *testing.T) {
	_, err := load(t.Context(), open(t), strings.NewReader("a\t1\nno tab\n"), 1<<20)
	require.ErrorContains(t, err, "line 2")
}
