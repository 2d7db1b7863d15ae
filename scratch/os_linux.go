package scratch

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tungsort/tungsort/internal/pagecache"
)

func openUnnamed(dir string) (*os.File, error) {
	// O_EXCL keeps the file from ever being linked into a directory.
	f, err := os.OpenFile(dir, os.O_RDWR|os.O_EXCL|unix.O_TMPFILE, 0o600)
	// open(2): EOPNOTSUPP if the file system lacks O_TMPFILE, EISDIR if the
	// kernel does.
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EISDIR) {
		return createAndUnlink(dir)
	}
	return f, err
}

// punch frees the blocks inside a range, if the file system can do so now.
func (f osFile) punch(off, n int64) error {
	err := pagecache.Control(f.File, func(fd int) error {
		return unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, off, n)
	})
	// Splitting an extent can itself need a block, which a full disk lacks.
	if errors.Is(err, errors.ErrUnsupported) || isFull(err) {
		return nil
	}
	return os.NewSyscallError("fallocate", err)
}

// freeSpace returns what the file system has left, or 0 if it does not say.
func (f osFile) freeSpace() int64 {
	var fs unix.Statfs_t
	_ = pagecache.Control(f.File, func(fd int) error { return unix.Fstatfs(fd, &fs) })
	return int64(fs.Bavail) * fs.Frsize
}

func inMemory(dir string) (bool, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return false, os.NewSyscallError("statfs", err)
	}
	kind := uint32(fs.Type) // The field's width and sign vary by processor.
	return kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC, nil
}
