package tungsort_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/tungsort/tungsort"

// layers lists the folders of the tree. Each may import only those before it. One that ends
// in * stands for all that start so and are not listed, and they may import each other.
var layers = strings.Fields(`
	internal/race internal/panics internal/keys internal/prefetch internal/hostmemory internal/pagecache
	internal/atomicfile internal/tournament
	pointer page radix sortkey internal/decimal codec scratch memory/internal/* memory spillwriter
	internal/buffer internal/record internal/pairsort insorter

	extsorter/internal/gate extsorter/internal/workers extsorter/internal/plan extsorter/internal/readahead
	extsorter/internal/run extsorter/internal/fold extsorter/internal/batch extsorter/internal/partitioned
	extsorter/internal/merge extsorter

	internal/setup internal/derive . join row partition shuffle/internal/* shuffle exchange arrowsort*
	cmd/* internal/testutil internal/golden internal/rowtest fuzz examples* bench* api* spark*
`)

// engineOnly is how records lie in memory. All that is above extsorter uses its exported names instead.
var engineOnly = []string{"internal/buffer", "internal/record", "internal/pairsort"}

// outside lists the modules that the library may import, and the first layer that may.
var outside = map[string]string{
	"golang.org/x/sys":                  "internal/hostmemory",
	"github.com/klauspost/compress":     "codec",
	"github.com/pierrec/lz4/v4":         "codec",
	"github.com/cespare/xxhash/v2":      "partition",
	"github.com/dgraph-io/ristretto/v2": "shuffle",
}

// plannerMayImport has nothing that locks, reads a file or looks at a clock.
var plannerMayImport = []string{"cmp", "math", "math/bits", "slices", "sort", module + "/internal/buffer", module + "/page", module + "/pointer"}

// layerOf returns a folder's place among the layers, or -1.
func layerOf(folder string) int {
	if i := slices.Index(layers, folder); i >= 0 {
		return i
	}
	return slices.IndexFunc(layers, func(layer string) bool {
		start, many := strings.CutSuffix(layer, "*")
		return many && strings.HasPrefix(folder, start)
	})
}

// mayImport reports whether the package in a folder may import another.
func mayImport(folder, imported string) bool {
	layer := layerOf(folder)
	if folder == "extsorter/internal/plan" {
		return slices.Contains(plannerMayImport, imported)
	}
	if rest, ours := strings.CutPrefix(imported, module); ours {
		other := path.Clean("." + rest)
		return layerOf(other) <= layer && (layer <= layerOf("extsorter") || !slices.Contains(engineOnly, other))
	}
	if host, _, _ := strings.Cut(imported, "/"); !strings.Contains(host, ".") || layer > layerOf("exchange") {
		return true
	}
	for prefix, first := range outside {
		if strings.HasPrefix(imported, prefix) {
			return layer >= layerOf(first)
		}
	}
	return false
}

// It reads the files itself, and so sees those of every system and nested module.
func TestImportOrder(t *testing.T) {
	seen := map[string]bool{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (strings.ContainsAny(entry.Name()[:1], "._") || entry.Name() == "testdata"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		folder := path.Dir(name)
		require.GreaterOrEqual(t, layerOf(folder), 0, "%s has no layer", folder)
		seen[folder] = true
		for _, spec := range file.Imports {
			assert.True(t, mayImport(folder, strings.Trim(spec.Path.Value, `"`)), "%s imports %s", name, spec.Path.Value)
		}
		return nil
	}))
	for _, layer := range layers {
		assert.True(t, seen[layer] || strings.HasSuffix(layer, "*"), "%s has no code", layer)
	}
}

func TestTheImportOrderRefusesWhatItShould(t *testing.T) {
	for _, c := range [][2]string{
		{"internal/record", module + "/insorter"},
		{"extsorter/internal/run", module + "/extsorter/internal/merge"},
		{"extsorter/internal/plan", "sync"},
		{"extsorter", module},
		{"shuffle", module + "/internal/record"},
		{"arrowsort", module + "/internal/buffer"},
		{"row", module + "/internal/testutil"},
		{"memory/internal/pool", "github.com/cespare/xxhash/v2"},
		{"internal/setup", "github.com/spf13/cobra"},
	} {
		assert.False(t, mayImport(c[0], c[1]), c)
	}
}
