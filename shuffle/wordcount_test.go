package shuffle_test

import (
	"bytes"
	"io/fs"
	"iter"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/race"
)

func TestWordCountOfTheGoTree(t *testing.T) {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		t.Skip("there is no go command")
	}
	tree := filepath.Join(strings.TrimSpace(string(root)), "src")
	if race.Enabled || testing.Short() {
		tree = filepath.Join(tree, "encoding")
	}
	var paths []string
	require.NoError(t, filepath.WalkDir(tree+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, ".go") {
			paths = append(paths, path)
		}
		return err
	}))

	want := map[string]*uint64{}
	splits := make([]iter.Seq[[]byte], 3)
	for i := range splits {
		splits[i] = func(yield func([]byte) bool) {
			for j := i; j < len(paths); j += len(splits) {
				text := contents(t, paths[j])
				for word := range bytes.FieldsSeq(text) {
					if count := want[string(word)]; count != nil {
						*count++
					} else {
						want[string(word)] = new(uint64(1))
					}
				}
				if !yield(text) {
					return
				}
			}
		}
	}
	require.NoError(t, countWords(t.Context(), splits, 4, func(word []byte, count uint64) {
		if plain := want[string(word)]; plain == nil || *plain != count {
			require.Fail(t, "wrong count", "%q has %d", word, count)
		}
		delete(want, string(word))
	}))
	assert.NotEmpty(t, paths)
	assert.Zero(t, len(want), "words were lost")
}
