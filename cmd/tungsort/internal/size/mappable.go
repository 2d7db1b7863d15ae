//go:build linux || darwin

package size

import (
	"sort"

	"golang.org/x/sys/unix"
)

// mappableUnder returns how much can still be mapped under a limit on addresses, in
// whole MiB. It finds that by trying, for a system that has no /proc to say what
// counts against the limit already. The trial mappings take no memory.
func mappableUnder(resource int) uint64 {
	const step = 1 << 20
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return unlimited
	}
	steps := sort.Search(int(limit.Cur/step), func(fitting int) bool {
		trial, err := unix.Mmap(-1, 0, (fitting+1)*step, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
		return err != nil || unix.Munmap(trial) != nil
	})
	return uint64(steps) * step
}
