package scratch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sort"
	"sync"
)

// A file stays in one directory for minTurn bytes or 1/turnShare of its size,
// whichever is more. So a terabyte makes fewer than 700 extents.
const (
	minTurn   = 1 << 20
	turnShare = 64
)

var errClosed = fmt.Errorf("scratch: %w", os.ErrClosed)

// A file is a list of extents over at most one physical file per directory.
//
// The writer makes its system calls with no lock held, then publishes the bytes
// by growing the list. Readers hold the lock only to look an offset up.
type file struct {
	disk *Disk

	// The writer's own.
	dir      int   // where the next byte goes
	turnLeft int64 // how many more bytes go there

	mu        sync.Mutex
	parts     []part // by directory; only the writer changes them
	extents   []extent
	size      int64 // only the writer changes it
	charged   int64 // against the quota
	discarded spans
	closed    bool

	// The bytes before cachedEnd may stay in the page cache, and cached of them are charged for.
	// Refused says that later ones may not, and uncached that some of those do not.
	cachedEnd, cached int64
	refused, uncached bool
}

// A part is the file's share of one directory.
type part struct {
	storage storage // nil until the first write there
	size    int64
	// bypassTried says that the storage has been asked to bypass the page cache.
	bypassTried bool
}

// An extent maps the file's bytes from start to the next extent's start.
type extent struct {
	start  int64
	dir    int
	offset int64 // of start, in the directory's part
}

// Write appends p. If it fails, the bytes that it counts are in the file, and a
// later Write carries on after them.
func (f *file) Write(p []byte) (int, error) {
	if f.isClosed() {
		return 0, errClosed
	}
	if err := f.disk.charge(int64(len(p))); err != nil {
		return 0, err
	}
	n, err := f.spread(p)
	f.disk.credit(int64(len(p) - n))
	return n, err
}

// spread writes p to the directories in turn, until all in a row are full.
func (f *file) spread(p []byte) (int, error) {
	var (
		done int
		full error // why each directory since the last progress refused
		left = len(f.parts)
	)
	for done < len(p) {
		if f.turnLeft <= 0 {
			f.moveOn()
		}
		chunk := p[done:]
		if len(f.parts) > 1 {
			chunk = chunk[:min(int64(len(chunk)), f.turnLeft)]
		}
		n, err := f.appendHere(chunk)
		if n > 0 {
			done, full, left = done+n, nil, len(f.parts)
			f.turnLeft -= int64(n)
		}
		if err == nil {
			continue
		}
		if err = dirError(f.disk.dirs[f.dir], err); !isFull(err) {
			return done, err
		}
		if full != nil {
			err = fmt.Errorf("%w; %w", full, err)
		}
		full = err
		f.moveOn()
		if left--; left == 0 {
			return done, fmt.Errorf("%w: %w", ErrDiskFull, full)
		}
	}
	return done, nil
}

func (f *file) moveOn() {
	f.dir = (f.dir + 1) % len(f.parts)
	f.turnLeft = max(minTurn, f.size/turnShare)
}

// appendHere writes to the current directory, and publishes what it took.
func (f *file) appendHere(p []byte) (int, error) {
	part := &f.parts[f.dir]
	if part.storage == nil {
		if err := f.openHere(); err != nil {
			return 0, err
		}
	}
	f.chargeCache(part, int64(len(p)))
	n, err := part.storage.WriteAt(p, part.size)
	if n == 0 {
		return 0, err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return 0, os.ErrClosed
	}
	if len(f.extents) == 0 || f.extents[len(f.extents)-1].dir != f.dir {
		f.extents = append(f.extents, extent{start: f.size, dir: f.dir, offset: part.size})
	}
	part.size += int64(n)
	f.size += int64(n)
	f.charged += int64(n)
	return n, err
}

// chargeCache comes before a write of n bytes to a part. It has them kept in the page cache, or
// else makes the part bypass it.
func (f *file) chargeCache(part *part, n int64) {
	cache := &f.disk.cache
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	// A write that failed may have been charged for already.
	if more := f.size + n - f.cachedEnd; !f.refused && (more <= 0 || cache.keep(more)) {
		f.cachedEnd, f.cached = f.cachedEnd+max(more, 0), f.cached+max(more, 0)
		return
	}
	f.refused = true
	if part.bypassTried {
		return
	}
	part.bypassTried = true
	if bypass := part.storage.bypassCache(part.size, cache); bypass != nil {
		if !f.uncached {
			cache.bypassing.Add(1)
		}
		part.storage, f.uncached = bypass, true
	}
}

// Uncached implements UncachedFile.
func (f *file) Uncached() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.uncached
}

func (f *file) openHere() error {
	s, err := f.disk.open(f.disk.dirs[f.dir])
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return errors.Join(os.ErrClosed, s.Close())
	}
	f.parts[f.dir].storage = s
	return nil
}

// A piece is a range of one physical file.
type piece struct {
	storage storage
	dir     string
	off, n  int64
}

// locate returns where the first of the n bytes at off lie, or io.EOF.
func (f *file) locate(off, n int64) (piece, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.closed:
		return piece{}, errClosed
	case off >= f.size:
		return piece{}, io.EOF
	}
	next := sort.Search(len(f.extents), func(i int) bool { return f.extents[i].start > off })
	e, end := f.extents[next-1], f.size
	if next < len(f.extents) {
		end = f.extents[next].start
	}
	return piece{f.parts[e.dir].storage, f.disk.dirs[e.dir], e.offset + off - e.start, min(n, end-off)}, nil
}

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, fmt.Errorf("scratch: read at negative offset %d", off)
	}
	for done := 0; done < len(p); {
		at, err := f.locate(off+int64(done), int64(len(p)-done))
		if err != nil {
			return done, err
		}
		n, err := at.storage.ReadAt(p[done:][:at.n], at.off)
		if done += n; int64(n) < at.n {
			if errors.Is(err, io.EOF) { // Something else has shortened the physical file.
				err = io.ErrUnexpectedEOF
			}
			return done, dirError(at.dir, err)
		}
	}
	return len(p), nil
}

func (f *file) Discard(off, n int64) error {
	hole, err := f.release(off, n)
	if err != nil {
		return err
	}
	for hole.start < hole.end {
		at, err := f.locate(hole.start, hole.end-hole.start)
		if err != nil {
			return err
		}
		if err := at.storage.punch(at.off, at.n); err != nil {
			return dirError(at.dir, err)
		}
		hole.start += at.n
	}
	return nil
}

// release credits the n bytes at off, and returns the hole to punch for them.
func (f *file) release(off, n int64) (span, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.closed:
		return span{}, errClosed
	case off < 0, n < 0, n > f.size-off:
		return span{}, fmt.Errorf("scratch: discard of %d bytes at offset %d, in a file of %d", n, off, f.size)
	case n == 0:
		return span{}, nil
	}
	joined, ok := f.discarded.add(span{off, off + n})
	if !ok || n > f.charged {
		return span{}, fmt.Errorf("scratch: some of the %d bytes at offset %d are already discarded", n, off)
	}
	f.charged -= n
	f.disk.credit(n)
	if cached := min(min(off+n, f.cachedEnd)-off, f.cached); cached > 0 {
		f.cached -= cached
		f.disk.cache.credit(cached)
	}
	return span{max(joined.start, off-diskBlock), min(joined.end, off+n+diskBlock)}, nil
}

func (f *file) isClosed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.closed
}

func (f *file) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil
	}
	f.closed = true
	var errs []error
	for i, part := range f.parts {
		if part.storage == nil {
			continue
		}
		if err := part.storage.Close(); err != nil {
			errs = append(errs, dirError(f.disk.dirs[i], err))
		}
	}
	f.disk.credit(f.charged)
	f.disk.cache.credit(f.cached)
	if f.uncached {
		f.disk.cache.bypassing.Add(-1)
	}
	return errors.Join(errs...)
}
