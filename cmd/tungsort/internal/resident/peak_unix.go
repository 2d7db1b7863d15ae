//go:build unix && !linux

package resident

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// Peak returns the most bytes that the process has had resident.
func Peak() (int64, error) {
	var usage unix.Rusage
	err := unix.Getrusage(unix.RUSAGE_SELF, &usage)
	if runtime.GOOS == "darwin" { // bytes there, and KiB on the BSDs
		return int64(usage.Maxrss), err
	}
	return int64(usage.Maxrss) << 10, err
}
