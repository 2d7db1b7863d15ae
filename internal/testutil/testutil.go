// Package testutil gives tests a budget and a scratch space that check for leaks, and
// that can be made to fail.
package testutil

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/scratch"
)

// ErrInjected is the error of [FailAt].
var ErrInjected = errors.New("injected fault")

// A Hook is called before an operation, and fails it by returning an error.
type Hook func() error

func (h Hook) call() error {
	if h == nil {
		return nil
	}
	return h()
}

// FailAt returns a hook that fails call number n, counting from 0, and a function
// that reports whether that call came.
func FailAt(n int) (Hook, func() bool) {
	var calls atomic.Int64
	hook := func() error {
		if calls.Add(1) == int64(n)+1 {
			return ErrInjected
		}
		return nil
	}
	return hook, func() bool { return calls.Load() > int64(n) }
}

type source struct {
	page.Checked
	onMap Hook
}

func (s *source) Map(size int) ([]byte, error) {
	if err := s.onMap.call(); err != nil {
		return nil, err
	}
	return s.Checked.Map(size)
}

// Manager returns a budget whose pages are poisoned when freed. The hook, if any,
// runs before each is mapped. The test must end with nothing held.
func Manager(t testing.TB, limit int64, onMap Hook) *memory.Manager {
	t.Helper()
	pages := &source{onMap: onMap}
	m, err := memory.NewManager(memory.Options{Limit: limit, Source: pages})
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, m.Close())
		require.NoError(t, pages.Leaks())
		require.Zero(t, m.Snapshot().Held)
		require.Zero(t, m.Snapshot().Reserved)
	})
	return m
}

// A Space is a [scratch.Space] in memory. Discarded bytes are spoiled.
type Space struct {
	// Uncached makes its files say that they are on a disk, so that a sorter reads them ahead.
	Uncached bool

	hook  Hook
	mu    sync.Mutex
	files []*File
}

// NewSpace returns a space whose hook, if any, runs before each call to it or its
// files. The test must end with every file closed.
func NewSpace(t testing.TB, hook Hook) *Space {
	s := &Space{hook: hook}
	t.Cleanup(func() {
		for _, f := range s.Files() {
			require.True(t, f.closed, "a scratch file is still open")
		}
	})
	return s
}

// Files returns every file that has been created.
func (s *Space) Files() []*File {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files
}

// Create implements [scratch.Space].
func (s *Space) Create() (scratch.File, error) {
	if err := s.hook.call(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f := &File{hook: s.hook, uncached: s.Uncached}
	s.files = append(s.files, f)
	return f, nil
}

// A File is a [scratch.File] in memory. A test may change Data, and read the
// counts, while the file is not in use.
type File struct {
	Data            []byte
	Read, Discarded int64

	hook     Hook
	mu       sync.Mutex
	closed   bool
	uncached bool
}

// Uncached implements [scratch.UncachedFile].
func (f *File) Uncached() bool { return f.uncached }

func (f *File) Write(p []byte) (int, error) {
	err := f.hook.call()
	if err != nil {
		p = p[:len(p)/2]
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Data = append(f.Data, p...)
	return len(p), err
}

// ReadAt implements [scratch.File].
func (f *File) ReadAt(p []byte, off int64) (int, error) {
	if err := f.hook.call(); err != nil {
		return 0, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return 0, io.ErrClosedPipe
	}
	f.Read += int64(len(p))
	return bytes.NewReader(f.Data).ReadAt(p, off)
}

// Discard implements [scratch.File].
func (f *File) Discard(off, n int64) error {
	if err := f.hook.call(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	size := int64(len(f.Data))
	clear(f.Data[min(off, size):min(off+n, size)])
	f.Discarded += n
	return nil
}

// Close implements [scratch.File].
func (f *File) Close() error {
	err := f.hook.call()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed, f.Data = true, nil
	return err
}
