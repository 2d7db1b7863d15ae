package scratch

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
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
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = conn.Control(func(fd uintptr) {
		for failure = unix.EINTR; errors.Is(failure, unix.EINTR); {
			failure = unix.Fallocate(int(fd), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, off, n)
		}
	})
	// Splitting an extent can itself need a block, which a full disk lacks.
	if err != nil || errors.Is(failure, errors.ErrUnsupported) || isFull(failure) {
		return err
	}
	return os.NewSyscallError("fallocate", failure)
}

func inMemory(dir string) (bool, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return false, os.NewSyscallError("statfs", err)
	}
	kind := uint32(fs.Type) // The field's width and sign vary by processor.
	return kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC, nil
}
