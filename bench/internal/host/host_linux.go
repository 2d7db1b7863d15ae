package host

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tungsort/tungsort/internal/hostmemory"
)

// Available returns the bytes that the kernel could give out without swapping, within the limits
// of this process's cgroups. That counts the clean pages of the page cache.
func Available() (int64, error) {
	spare := hostmemory.Spare(os.DirFS("/"))
	if spare == hostmemory.Unlimited {
		return 0, errors.New("/proc/meminfo does not say how much memory is available")
	}
	return spare, nil
}

func memInfo(name string) (int64, error) {
	text, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(text)) {
		var kib int64
		if _, err := fmt.Sscanf(line, name+": %d kB", &kib); err == nil {
			return kib << 10, nil
		}
	}
	return 0, fmt.Errorf("/proc/meminfo has no %s", name)
}

// Hold takes n bytes of the machine's memory until the process exits.
func Hold(n int) error {
	swap, err := memInfo("SwapTotal")
	if err != nil {
		return err
	}
	held, err := unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return fmt.Errorf("mapping %d bytes: %w", n, err)
	}
	_ = unix.Madvise(held, unix.MADV_HUGEPAGE) // small pages are only slower to take
	for i := 0; i < n; i += os.Getpagesize() {
		held[i] = 1
	}
	if swap == 0 {
		return nil
	}
	if err := unix.Mlock(held); err != nil {
		return fmt.Errorf("held memory would go to swap: turn that off, or raise ulimit -l: %w", err)
	}
	return nil
}

// DieFirst makes this process and its children the first that the kernel kills when memory runs out.
func DieFirst() error { return os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) }

// Settle returns once the file system that has path has written all that it was putting off.
func Settle(path string) error { return withFile(path, unix.Syncfs) }

// Uncache takes a file out of the page cache.
func Uncache(path string) error {
	return withFile(path, func(fd int) error {
		// The kernel keeps pages that are not written yet.
		return errors.Join(unix.Fsync(fd), unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED))
	})
}

func withFile(path string, f func(fd int) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f(int(file.Fd())), file.Close())
}

// CreateDirect creates a file whose reads and writes pass the page cache by. Their
// buffers, offsets and lengths must be aligned to pages.
func CreateDirect(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|unix.O_DIRECT, 0o666)
}
