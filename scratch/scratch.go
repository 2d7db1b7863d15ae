package scratch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
)

// ErrDiskFull is matched by the error of a write that finds every directory
// full, or that would pass the quota.
var ErrDiskFull = errors.New("scratch space is full")

// A Space creates temporary files. Any goroutine may call it.
type Space interface {
	// Create returns an empty file, which the caller must close.
	Create() (File, error)
}

// A File is temporary and append-only. One goroutine at a time may call Write,
// while any number call ReadAt and Discard on bytes already written. It keeps
// no reference to a caller's buffer. Close frees everything.
type File interface {
	io.Writer
	io.ReaderAt
	io.Closer

	// Discard says that the n bytes at off will not be read again. Each byte
	// may be discarded at most once.
	Discard(off, n int64) error
}

// An UncachedFile is a File that knows when reading it back will mean waiting for its storage.
// A sorter then makes longer runs, and reads ahead from the start. With any other File, it
// begins to read ahead once it has found reads to be slow.
type UncachedFile interface {
	File
	// Uncached reports whether some of the bytes written are not being kept in memory.
	Uncached() bool
}

// Options configure a Disk. The zero value is the system's temporary directory
// with no quota.
type Options struct {
	// Dirs are existing directories, which are used in turn. None means
	// os.TempDir().
	Dirs []string

	// Quota bounds the bytes written and not yet discarded or closed, over all
	// files of the Disk. 0 means no bound.
	Quota int64

	// CacheLimit is how many bytes of the Disk's files may lie in the page cache. The rest go to
	// the disk, and leave the cache to other data. 0 uses the cache while it is plentiful: up to
	// about a quarter of the memory that the machine, or the process's cgroup, has spare. A
	// negative limit keeps nothing there.
	//
	// Up to 32 MiB are on their way to the disk at any time. They count against the limit, and
	// pass one that is lower. With more than 64 files being written, each has 512 KiB on its way.
	// The limit has no effect on systems other than Linux, or in a directory that is in memory.
	CacheLimit int64
}

// A Disk is a Space in local directories. It holds nothing that needs closing,
// and any goroutine may call it.
type Disk struct {
	dirs  []string
	quota int64
	open  func(dir string) (storage, error)

	used    atomic.Int64
	created atomic.Uint64
	cache   cacheAccount
}

// storage is a physical file. Tests put one that fills up in its place.
type storage interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	punch(off, n int64) error
	bypassCache(from int64, cache *cacheAccount) storage
}

// An osFile is storage with no name.
type osFile struct{ *os.File }

func openStorage(dir string) (storage, error) {
	f, err := openUnnamed(dir)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

// New returns a Disk. It touches no directory: one that cannot be used is
// reported by the first write that comes to it.
func New(o Options) (*Disk, error) {
	if o.Quota < 0 {
		return nil, fmt.Errorf("scratch: Quota is %d: use a positive number of bytes, or 0 for none", o.Quota)
	}
	if i := slices.Index(o.Dirs, ""); i >= 0 {
		return nil, fmt.Errorf("scratch: Dirs[%d] is empty: name a directory", i)
	}
	dirs := slices.Clone(o.Dirs)
	if len(dirs) == 0 {
		dirs = []string{os.TempDir()}
	}
	d := &Disk{dirs: dirs, quota: o.Quota, open: openStorage}
	d.cache.init(o.CacheLimit)
	return d, nil
}

// Create returns an empty File that starts in the next directory in turn, and
// moves on as it grows or when a directory is full. It holds one descriptor for
// each directory that it has written to, and a second once it bypasses the page
// cache. It is an [UncachedFile]. Its Close is safe to call twice, and after it
// the other methods return an error that matches os.ErrClosed.
func (d *Disk) Create() (File, error) {
	first := (d.created.Add(1) - 1) % uint64(len(d.dirs))
	return &file{disk: d, parts: make([]part, len(d.dirs)), dir: int(first), turnLeft: minTurn}, nil
}

// Used returns the bytes that have been written and not yet discarded or closed, over
// all files of the Disk. It is what [Options.Quota] bounds.
func (d *Disk) Used() int64 { return d.used.Load() }

// charge takes n bytes of the quota, or none.
func (d *Disk) charge(n int64) error {
	for {
		used := d.used.Load()
		if d.quota > 0 && n > d.quota-used {
			return fmt.Errorf("%w: %d more bytes would pass the quota of %d for %q, of which %d are in use",
				ErrDiskFull, n, d.quota, d.dirs, used)
		}
		if d.used.CompareAndSwap(used, used+n) {
			return nil
		}
	}
}

func (d *Disk) credit(n int64) { d.used.Add(-n) }

// InMemory reports whether dir is on tmpfs or ramfs, where spilled bytes still
// take up memory. On systems other than Linux the answer is always false.
func InMemory(dir string) (bool, error) {
	in, err := inMemory(dir)
	if err != nil {
		return false, dirError(dir, err)
	}
	return in, nil
}

// dirError names the directory, in place of a file name that means nothing to
// the user.
func dirError(dir string, err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = fmt.Errorf("%s: %w", pathErr.Op, pathErr.Err)
	}
	return fmt.Errorf("scratch directory %s: %w", dir, err)
}
