package hostmemory

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestBounds(t *testing.T) {
	const meminfo = "MemTotal: 900 kB\nMemAvailable:   100 kB\nDirty: 8 kB\nWriteback: 2 kB\nWritebackTmp: 50 kB\n"
	for name, c := range map[string]struct {
		files        map[string]string
		limit, spare int64
	}{
		"another system": {nil, Unlimited, Unlimited},
		"no cgroup":      {map[string]string{"proc/meminfo": meminfo}, Unlimited, 90 << 10},
		"version 2, where the least room is not under the least limit": {map[string]string{
			"proc/meminfo":                    meminfo,
			"proc/self/cgroup":                "4:cpu:/other\n0::/a/b/c\n",
			"sys/fs/cgroup/a/memory.max":      "2000\n",
			"sys/fs/cgroup/a/memory.stat":     "anon 1500\nfile 400\nfile_dirty 100\nanon_thp 999\n",
			"sys/fs/cgroup/a/b/memory.high":   "1000\n",
			"sys/fs/cgroup/a/b/c/memory.high": "max\n",
			"sys/fs/cgroup/other/memory.high": "5\n",
		}, 1000, 400},
		"version 1, in a container that shows the host's path": {map[string]string{
			"proc/self/cgroup":                           "4:blkio,memory:/docker/1\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "3000\n",
			"sys/fs/cgroup/memory/memory.stat":           "rss 1\ntotal_rss 1000\ntotal_rss_huge 7\n",
		}, 3000, 2000},
		"version 1 with no limit": {map[string]string{
			"proc/self/cgroup":                           "4:memory:/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}, Unlimited, Unlimited},
		"beyond the limit": {map[string]string{
			"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.high": "10\n", "sys/fs/cgroup/memory.stat": "anon 11\n",
		}, 10, 0},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, c.limit, CgroupLimit(root), name)
		assert.Equal(t, c.spare, Spare(root), name)
	}
}
