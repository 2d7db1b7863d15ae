package size

import "golang.org/x/sys/unix"

// processLimit returns what ulimit -d and ulimit -v leave. macOS holds the sum of
// all mappings to both (see vm_map_enter in XNU), and that sum starts far above
// what the process uses, so the limits themselves say little.
func processLimit() uint64 {
	return min(mappableUnder(unix.RLIMIT_DATA), mappableUnder(unix.RLIMIT_AS))
}
