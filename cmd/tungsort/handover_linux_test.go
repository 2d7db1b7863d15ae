package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/testutil"
)

func TestUnderTheNameSortAnotherLocaleGoesToTheNextSort(t *testing.T) {
	self, root := testutil.Self(t), t.TempDir()
	install := func(dir, content string) string {
		dir = filepath.Join(root, dir)
		require.NoError(t, os.Mkdir(dir, 0o700))
		if content == "" {
			require.NoError(t, os.Symlink(self, filepath.Join(dir, "sort")))
		} else {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "sort"), []byte(content), 0o700))
		}
		return dir
	}
	ours, again, copied := install("ours", ""), install("again", ""), install("copied", readFile(t, self))
	wrapper := install("wrapper", "#!/bin/sh\nexec "+ours+"/sort \"$@\"\n")
	system := install("system", "#!/bin/sh\nread line\necho \"system's: $* $line\"\nexit 7\n")
	start := func(locale string, path []string, args ...string) outcome {
		cmd := exec.CommandContext(t.Context(), filepath.Join(ours, "sort"), args...)
		cmd.Env = []string{asCommand + "=1", "GORACE=atexit_sleep_ms=0", "LANG=" + locale, "PATH=" + strings.Join(path, ":")}
		cmd.Dir, cmd.Stdin = system, strings.NewReader("b\na\n")
		return finish(t, cmd)
	}
	for _, path := range [][]string{{ours, system}, {system, ours}, {ours, root, again, copied, wrapper, system}} {
		assert.Equal(t, outcome{status: 7, stdout: "system's: --debug -k 1 b\n"}, start("en_US.UTF-8", path, "--debug", "-k", "1"), path)
	}
	assert.Equal(t, outcome{stdout: "a\nb\n"}, start("C.UTF-8", []string{ours, system}))
	assert.Contains(t, start("en_US.UTF-8", []string{ours, system}, "--version").stdout, "tungsort")

	got := start("en_US.UTF-8", []string{ours, ".", "", copied, wrapper})
	assert.Equal(t, statusTrouble, got.status)
	assert.Contains(t, got.stderr, "LANG=en_US.UTF-8")
}
