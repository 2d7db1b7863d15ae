package size

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tungsort/tungsort/internal/hostmemory"
)

// processLimit returns the least of the limits that memlimit may not read.
func processLimit() uint64 {
	root := os.DirFS("/")
	least := min(leftUnder(root, unix.RLIMIT_DATA, "VmData:"), leftUnder(root, unix.RLIMIT_AS, "VmSize:"))
	if limit := hostmemory.CgroupLimit(root); limit != hostmemory.Unlimited {
		return min(least, uint64(limit))
	}
	return least
}

// leftUnder returns a resource limit less what counts against it already. The Go
// runtime alone reserves about a gibibyte of addresses.
func leftUnder(root fs.FS, resource int, usage string) uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return unlimited
	}
	return limit.Cur - min(limit.Cur, uint64(hostmemory.Used(root, usage)))
}
