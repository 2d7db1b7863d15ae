package main

import (
	"fmt"
	"go/build"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSmallTree(t *testing.T) {
	var got strings.Builder
	_, err := index(t.Context(), &got, fstest.MapFS{
		"a.go":      {Data: []byte("package p; var x, xy = x, 1 // comment")},
		"sub/b.go":  {Data: []byte(`package q; const x = "text"`)},
		"notes.txt": {Data: []byte("ignored")},
	}, 1<<20)
	require.NoError(t, err)
	require.Equal(t, "p\ta.go\nq\tsub/b.go\nx\ta.go\tsub/b.go\nxy\ta.go\n", got.String())
}

func TestGoSourceMatchesMap(t *testing.T) {
	tree := os.DirFS(filepath.Join(build.Default.GOROOT, "src", "net"))
	files := map[string]map[string]bool{}
	require.NoError(t, fs.WalkDir(tree, ".", func(file string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || !strings.HasSuffix(file, ".go") {
			return err
		}
		src, err := fs.ReadFile(tree, file)
		for name := range identifiers(src) {
			if files[name] == nil {
				files[name] = map[string]bool{}
			}
			files[name][file] = true
		}
		return err
	}))
	var want strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&want, "%s\t%s\n", name, strings.Join(slices.Sorted(maps.Keys(files[name])), "\t"))
	}

	var got strings.Builder
	stats, err := index(t.Context(), &got, tree, 1<<20)
	require.NoError(t, err)
	require.Positive(t, stats.Runs)
	require.Equal(t, want.String(), got.String())
}
