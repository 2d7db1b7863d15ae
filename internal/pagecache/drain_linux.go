package pagecache

import (
	"cmp"
	"errors"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Drain takes the bytes that are appended to a file out of the cache.
//
// They are written through the cache all the same, so that a write needs no alignment, and the disk
// works while the writer goes on. Each full window is sent to the disk, and the one before it is
// waited for and dropped.
type Drain struct {
	file *os.File
	// The bytes from start to dropped are only on the disk, and those up to sent are on their way.
	start, sent int64
	dropped     atomic.Int64
}

// largestFolio is the most that the cache holds as one unit, which it drops only whole.
const largestFolio = 2 << 20

// NewDrain returns a drain for the bytes from an offset on, or nil if the system has no way.
func NewDrain(file *os.File, from int64) *Drain {
	// With no flags this call does nothing, but fails where it is not supported.
	if Control(file, func(fd int) error { return unix.SyncFileRange(fd, from, 0, 0) }) != nil {
		return nil
	}
	d := &Drain{file: file, start: from, sent: from}
	d.dropped.Store(from)
	return d
}

// Wrote follows a write that ended at an offset. The window is a power of two. An error means that
// bytes of earlier writes are lost.
func (d *Drain) Wrote(end, window int64) error {
	end &^= window - 1
	dropped, sent := d.dropped.Load(), d.sent
	if end <= sent {
		return nil
	}
	d.sent = end
	err := Control(d.file, func(fd int) error {
		if err := unix.SyncFileRange(fd, sent, end-sent, unix.SYNC_FILE_RANGE_WRITE); err != nil || sent == dropped {
			return err
		}
		return unix.SyncFileRange(fd, dropped, sent-dropped, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
	})
	if err != nil {
		return os.NewSyscallError("sync_file_range", err)
	}
	d.dropped.Store(sent)
	d.Drop(dropped&^(largestFolio-1), sent)
	return nil
}

// OnDisk returns the stretch of the file that is only on the disk. Any goroutine may call it.
func (d *Drain) OnDisk() (from, to int64) { return d.start, d.dropped.Load() }

// Drop takes a part of that stretch out of the cache, as after a read. Any goroutine may call it.
func (d *Drain) Drop(from, to int64) { Drop(d.file, max(from, d.start), min(to, d.dropped.Load())) }

// Drop takes the clean pages of a range out of the cache. That is only advice, and may fail.
func Drop(file *os.File, from, to int64) {
	if from < to {
		_ = Control(file, func(fd int) error { return unix.Fadvise(fd, from, to-from, unix.FADV_DONTNEED) })
	}
}

// Control makes a system call on a file, again for as long as a signal interrupts it.
func Control(file *os.File, call func(fd int) error) error {
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = conn.Control(func(fd uintptr) {
		for failure = unix.EINTR; errors.Is(failure, unix.EINTR); {
			failure = call(int(fd))
		}
	})
	return cmp.Or(err, failure)
}
