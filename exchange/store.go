package exchange

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tungsort/tungsort/scratch"
	"github.com/tungsort/tungsort/shuffle"
)

// A store keeps map outputs end to end in scratch files, one for each map that
// commits at the same time. Any goroutine may call it.
type store struct {
	space scratch.Space

	mu       sync.Mutex
	outputs  []*output // by map; nil if it has none
	attempts int64
	files    []*storeFile // all that are open
	idle     []*storeFile // those that the next output may go to
	closeErr error        // of files that were closed early
}

// A storeFile counts what is written to it.
type storeFile struct {
	scratch.File
	size    int64 // its one writer's own
	outputs int   // guarded by the store's mu
}

func (f *storeFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.size += int64(n)
	return n, err
}

// An output is one attempt's bytes. It is the Data of its own blocks.
type output struct {
	store      *store
	file       *storeFile
	attempt    int64
	start, end int64
	blocks     []storedBlock // those that are not empty, in order
	users      int           // the store, and each open block; guarded by the store's mu
}

// A storedBlock ends where the next one starts.
type storedBlock struct {
	offset    int64
	partition int32
	sum       uint32
}

// commit stores the writer's output as that of map m, which must have none.
func (s *store) commit(m int, w *shuffle.Writer) (*shuffle.MapStatus, error) {
	o, err := s.begin()
	if err != nil {
		return nil, err
	}
	layout, err := w.CommitTo(o.file)
	if o.end = o.file.size; err != nil {
		return nil, errors.Join(err, o.Close())
	}
	o.blocks = make([]storedBlock, 0, min(w.Stats().Records, int64(len(layout.Lengths))))
	offset := o.start
	for p, size := range layout.Lengths {
		if size > 0 {
			o.blocks = append(o.blocks, storedBlock{offset, int32(p), layout.Checksums[p]})
			offset += size
		}
	}
	status := shuffle.NewMapStatus(m, o.attempt, layout.Lengths)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outputs[m], s.idle = o, append(s.idle, o.file)
	return status, nil
}

// begin returns an empty output, at the end of a file that no one else writes to.
func (s *store) begin() (*output, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var f *storeFile
	if last := len(s.idle) - 1; last >= 0 {
		f, s.idle = s.idle[last], s.idle[:last]
	} else {
		file, err := s.space.Create()
		if err != nil {
			return nil, err
		}
		f = &storeFile{File: file}
		s.files = append(s.files, f)
	}
	f.outputs++
	s.attempts++
	return &output{store: s, file: f, attempt: s.attempts, start: f.size, users: 1}, nil
}

// seal sends later outputs to a new file, clear of any damage to the present ones.
func (s *store) seal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = nil
}

// drop forgets an attempt's output, if it stands, and writes no more to its file.
func (s *store) drop(m int, attempt int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.outputs[m]; o != nil && o.attempt == attempt {
		s.outputs[m], s.idle = nil, without(s.idle, o.file)
		s.release(o)
	}
}

// release frees an output's space once it has no user, so that a reader in the middle
// of a sound block can finish it. The caller holds mu.
func (s *store) release(o *output) {
	if o.users--; o.users > 0 {
		return
	}
	if o.file.outputs--; o.file.outputs > 0 {
		// A damaged file may refuse. Its space then comes back when it is closed.
		_ = o.file.Discard(o.start, o.end-o.start)
		return
	}
	s.files = without(s.files, o.file)
	s.closeErr = cmp.Or(s.closeErr, o.file.Close())
}

func without(files []*storeFile, f *storeFile) []*storeFile {
	return slices.DeleteFunc(files, func(other *storeFile) bool { return other == f })
}

// OpenBlock makes the store a [shuffle.BlockSource].
func (s *store) OpenBlock(_ context.Context, id shuffle.BlockID) (shuffle.Block, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.outputs[id.Map]
	if o == nil || o.attempt != id.Attempt {
		return shuffle.Block{}, shuffle.ErrMissing
	}
	i, ok := slices.BinarySearchFunc(o.blocks, id.Partition, func(b storedBlock, p int) int { return int(b.partition) - p })
	if !ok {
		return shuffle.Block{}, shuffle.ErrMissing
	}
	b, end := o.blocks[i], o.end
	if i+1 < len(o.blocks) {
		end = o.blocks[i+1].offset
	}
	o.users++
	return shuffle.Block{Data: o, Offset: b.offset, Size: end - b.offset, Sum: b.sum}, nil
}

func (o *output) ReadAt(p []byte, off int64) (int, error) { return o.file.ReadAt(p, off) }

// Close ends one use of the output.
func (o *output) Close() error {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	o.store.release(o)
	return nil
}

// close frees every file. No block may be open.
func (s *store) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.closeErr
	for _, f := range s.files {
		err = errors.Join(err, f.Close())
	}
	s.outputs, s.files, s.idle = nil, nil, nil
	return err
}
