package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/golden"
	"github.com/tungsort/tungsort/internal/testutil"
)

func TestTheManualsCommandsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("sorts the Go source tree")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(root, "testdata"), filepath.Join(dir, "testdata")))
	for _, name := range []string{"big.txt", "sales.csv", "monday.txt", "tuesday.txt"} {
		writeFile(t, dir, name, "a,b,1\nc,d,2\n")
	}
	for _, name := range []string{"monday.log.gz", "tuesday.log.gz", "calls.vcf.gz"} {
		writeFile(t, dir, name, gzipped(t, "a,b,1\nc,d,2\n"))
	}
	for _, page := range []string{"README.md", "docs/command.md", "docs/shuffle.md"} {
		ran := 0
		for line := range strings.Lines(strings.Join(golden.Snippets(t, filepath.Join(root, page), "sh"), "")) {
			if strings.HasPrefix(line, "go test") {
				continue
			}
			line = strings.NewReplacer("go run ./cmd/tungsort", "tungsort", "--size 1G", "--size 1M").Replace(line)
			cmd := exec.CommandContext(t.Context(), "sh", "-c", `tungsort() { "$0" "$@"; }`+"\n"+line, testutil.Self(t))
			cmd.Dir, cmd.Env = dir, append(os.Environ(), asCommand+"=1")
			got := finish(t, cmd)
			require.Zero(t, got.status, "%s: %s%s", page, line, got.stderr)
			ran++
		}
		require.NotZero(t, ran, page)
	}
}
