// Package hostmemory reads what Linux says of the memory that this process may use.
//
// Each function takes the root of the file system. A file that is missing sets no bound, so on
// other systems the answer is Unlimited.
package hostmemory

import (
	"fmt"
	"io/fs"
	"iter"
	"math"
	"path"
	"slices"
	"strings"
)

// Unlimited is the answer where nothing sets a bound.
const Unlimited = math.MaxInt64

// A cgroupVersion names the files of the memory controller, and the lines of its memory.stat.
type cgroupVersion struct {
	controller, mount string
	limits            []string
	// pinned are the bytes that the kernel cannot take back at once.
	pinned []string
}

var cgroupVersions = []cgroupVersion{
	// Past memory.high, the kernel slows a process to a crawl.
	{"", "sys/fs/cgroup", []string{"memory.max", "memory.high"}, []string{"anon ", "shmem ", "file_dirty ", "file_writeback "}},
	{"memory", "sys/fs/cgroup/memory", []string{"memory.limit_in_bytes"}, []string{"total_rss ", "total_shmem ", "total_dirty ", "total_writeback "}},
}

// CgroupLimit returns the least limit of the process's cgroup and its ancestors.
func CgroupLimit(root fs.FS) int64 {
	least := int64(Unlimited)
	for group := range limitedCgroups(root) {
		least = min(least, group.limit)
	}
	return least
}

// Spare returns the memory that is free or holds only clean pages of files: the machine's, or a
// cgroup's if that is less.
func Spare(root fs.FS) int64 {
	least, info := int64(Unlimited), read(root, "proc/meminfo")
	if available, ok := numberAfter(info, "MemAvailable:"); ok {
		least = (available - sum(info, "Dirty:", "Writeback:")) << 10
	}
	for group := range limitedCgroups(root) {
		least = min(least, group.limit-sum(read(root, path.Join(group.dir, "memory.stat")), group.pinned...))
	}
	return max(least, 0)
}

// Used returns the bytes that a line of /proc/self/status gives, such as "VmData:", or 0.
func Used(root fs.FS, line string) int64 { return sum(read(root, "proc/self/status"), line) << 10 }

type cgroup struct {
	dir    string
	limit  int64
	pinned []string
}

// limitedCgroups yields those of the process's cgroups and their ancestors that have a limit.
// Within a container, the path may be the host's. The walk then finds the container's own
// cgroup last, at the top of the mount.
func limitedCgroups(root fs.FS) iter.Seq[cgroup] {
	return func(yield func(cgroup) bool) {
		for line := range strings.Lines(read(root, "proc/self/cgroup")) {
			fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3) // ID, controllers, path
			for _, version := range cgroupVersions {
				if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), version.controller) &&
					!version.walk(root, path.Clean("/"+fields[2]), yield) {
					return
				}
			}
		}
	}
}

// noLimit is below what version 1 shows for no limit, which depends on the size of a page.
const noLimit = 1 << 62

func (v *cgroupVersion) walk(root fs.FS, group string, yield func(cgroup) bool) bool {
	for ; ; group = path.Dir(group) {
		dir := path.Join(v.mount, group)
		for _, name := range v.limits {
			if limit, ok := numberAfter(read(root, path.Join(dir, name)), ""); ok && limit < noLimit && !yield(cgroup{dir, limit, v.pinned}) {
				return false
			}
		}
		if group == "/" {
			return true
		}
	}
}

func read(root fs.FS, name string) string {
	content, _ := fs.ReadFile(root, name)
	return string(content)
}

// numberAfter returns the number in the first line that has a prefix.
func numberAfter(text, prefix string) (n int64, ok bool) {
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, prefix); found {
			_, err := fmt.Sscan(rest, &n)
			return n, err == nil
		}
	}
	return 0, false
}

func sum(text string, prefixes ...string) (total int64) {
	for _, prefix := range prefixes {
		n, _ := numberAfter(text, prefix)
		total += n
	}
	return total
}
