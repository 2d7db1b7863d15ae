//go:build unix

package linesort

import "golang.org/x/sys/unix"

// spareDescriptors returns how many inputs may be open at once. It leaves 12
// descriptors for the standard streams, the runtime and the output, and half of
// the rest for scratch directories and whatever was inherited.
func spareDescriptors() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 2
	}
	return int(min((max(limit.Cur, 16)-12)/2, mostFanIn))
}
