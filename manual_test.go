package tungsort_test

import (
	"io/fs"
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

// needWholeRepository skips the test in a published module, whose zip leaves out the
// modules nested in it. The manual quotes those and links to them.
func needWholeRepository(t *testing.T) {
	nested, err := filepath.Glob("*/go.mod")
	require.NoError(t, err)
	if len(nested) == 0 {
		t.Skip("the manual refers to modules that only a clone has")
	}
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
	needWholeRepository(t)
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
	needWholeRepository(t)
	link := regexp.MustCompile(`\B\[[^]]+\]\(([^):#]+)[)#]`)
	for page, text := range readAll(t, "*.md", "*/*.md") {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), match[1]))
			assert.NoError(t, err, page)
		}
	}
}

func TestTheTestsThatTheManualAndCINameExist(t *testing.T) {
	var names []string
	declaration := regexp.MustCompile(`(?m)^func ((?:Test|Fuzz)\w+)`)
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			for _, match := range declaration.FindAllStringSubmatch(readAll(t, path)[path], -1) {
				names = append(names, match[1])
			}
		}
		return err
	}))
	for page, text := range readAll(t, "docs/failures.md", "docs/memory.md") {
		for _, name := range regexp.MustCompile(`\b(Test|Fuzz)[A-Z]\w+`).FindAllString(text, -1) {
			assert.True(t, slices.Contains(names, name), "%s names %s", page, name)
		}
	}
	for path, text := range readAll(t, ".ci/slow-under-race") {
		for _, part := range regexp.MustCompile(`(?m)^\w+`).FindAllString(text, -1) {
			assert.True(t, slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, part) }), "%s names %s", path, part)
		}
	}
}
