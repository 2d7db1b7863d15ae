package scratch

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tungsort/tungsort/internal/pagecache"
)

// A bypassFile is an osFile whose later bytes do not stay in the page cache. They are read back
// directly where a read is aligned for that.
type bypassFile struct {
	osFile
	direct *os.File // the same file with O_DIRECT, or nil
	cache  *cacheAccount
	drain  *pagecache.Drain
	holes  *puncher
}

// directAlignment suits the address, offset and size of a direct read on the usual devices.
const directAlignment = 4 << 10

// bypassCache returns a storage that keeps what is written from an offset on out of the page
// cache, or nil if the file system cannot.
func (f osFile) bypassCache(from int64, cache *cacheAccount) storage {
	b := &bypassFile{osFile: f, cache: cache, drain: pagecache.NewDrain(f.File, from), holes: newPuncher(f.punch, f.freeSpace)}
	err := pagecache.Control(f.File, func(fd int) error {
		path := fmt.Sprintf("/proc/self/fd/%d", fd)
		if onlyCache, _ := inMemory(path); onlyCache || b.drain == nil {
			return errors.ErrUnsupported
		}
		// The kernel's own read-ahead would fill the cache again.
		if err := unix.Fadvise(fd, 0, 0, unix.FADV_RANDOM); err != nil {
			return err
		}
		b.direct, _ = os.OpenFile(path, os.O_RDONLY|unix.O_DIRECT, 0) // reads can do without
		return nil
	})
	if err != nil {
		return nil
	}
	return b
}

func (f *bypassFile) WriteAt(p []byte, off int64) (done int, err error) {
	for done < len(p) {
		window := f.cache.window()
		n, err := f.osFile.WriteAt(p[done:][:min(int64(len(p)-done), window)], off+int64(done))
		if done += n; err != nil {
			return done, err
		}
		if err := f.drain.Wrote(off+int64(done), window); isFull(err) {
			// Bytes that were taken earlier are lost, so it is no use going on in another directory.
			return done, fmt.Errorf("%w: %s", ErrDiskFull, err.Error())
		} else if err != nil {
			return done, err
		}
	}
	return done, nil
}

func (f *bypassFile) ReadAt(p []byte, off int64) (n int, err error) {
	end := off + int64(len(p))
	start, dropped := f.drain.OnDisk()
	if end <= start || off >= dropped {
		return f.osFile.ReadAt(p, off)
	}
	if f.direct != nil && end <= dropped && (addressOf(p)|off|end)%directAlignment == 0 {
		// A device with larger sectors refuses this, and the read then goes through the cache.
		if n, err = f.direct.ReadAt(p, off); !errors.Is(err, unix.EINVAL) {
			return n, err
		}
	}
	n, err = f.osFile.ReadAt(p, off)
	page := int64(os.Getpagesize())
	f.drain.Drop(off&^(page-1), (end+page-1)&^(page-1))
	return n, err
}

func (f *bypassFile) punch(off, n int64) error {
	if start, _ := f.drain.OnDisk(); off < start { // these were charged to the cache, and have been credited
		pagecache.Drop(f.File, off, min(off+n, start))
	}
	return f.holes.add(span{off, off + n})
}

func (f *bypassFile) Close() error {
	err := f.holes.close()
	if f.direct != nil {
		err = errors.Join(err, f.direct.Close())
	}
	return errors.Join(err, f.osFile.Close())
}
