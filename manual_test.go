package tungsort_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/golden"
)

// readAll returns the files that match the patterns, by path.
func readAll(t *testing.T, patterns ...string) map[string]string {
	files := map[string]string{}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			files[path] = string(text)
		}
	}
	return files
}

// isExcerpt reports whether the snippet's lines are all in the source, in order.
func isExcerpt(snippet, source string) bool {
	rest := strings.Split(source, "\n")
	for line := range strings.Lines(snippet) {
		at := slices.IndexFunc(rest, func(l string) bool { return strings.TrimSpace(l) == strings.TrimSpace(line) })
		if at < 0 {
			return false
		}
		rest = rest[at+1:]
	}
	return true
}

func TestTheManualsGoIsFromExamplesThatRun(t *testing.T) {
	examples, snippets := readAll(t, "example*_test.go", "*/example*_test.go"), 0
	for page := range readAll(t, "*.md", "*/*.md") {
		for _, snippet := range golden.Snippets(t, page, "go") {
			found := false
			for _, source := range examples {
				found = found || isExcerpt(snippet, source)
			}
			assert.True(t, found, "%s has a snippet that no example has:\n%s", page, snippet)
			snippets++
		}
	}
	require.NotZero(t, snippets)
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\B\[[^]]+\]\(([^):#]+)[)#]`)
	for page, text := range readAll(t, "*.md", "*/*.md") {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), match[1]))
			assert.NoError(t, err, page)
		}
	}
}
