package main

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/tungsort/tungsort/scratch"
)

// A warningSpace warns of directories in memory, once something spills.
type warningSpace struct {
	scratch.Space
	warn func()
}

func newScratch(dirs []string, stderr io.Writer) (scratch.Space, error) {
	disk, err := scratch.New(scratch.Options{Dirs: dirs})
	return warningSpace{Space: disk, warn: sync.OnceFunc(func() { warnIfInMemory(stderr, dirs) })}, err
}

func (s warningSpace) Create() (scratch.File, error) {
	s.warn()
	return s.Space.Create()
}

func warnIfInMemory(stderr io.Writer, dirs []string) {
	if len(dirs) == 0 {
		dirs = []string{os.TempDir()}
	}
	for _, dir := range dirs {
		// A directory that cannot be examined is reported by the write to it.
		if inMemory, _ := scratch.InMemory(dir); inMemory {
			fmt.Fprintf(stderr, "%swarning: %s is in memory (tmpfs), so spilling there saves none; name a disk with -T\n", messagePrefix, dir)
		}
	}
}
