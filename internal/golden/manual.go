package golden

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// Snippets returns a Markdown file's fenced blocks of one language.
func Snippets(t testing.TB, path, language string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var snippets []string
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllSubmatch(text, -1) {
		snippets = append(snippets, string(match[1]))
	}
	return snippets
}
