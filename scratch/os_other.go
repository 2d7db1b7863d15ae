//go:build !linux

package scratch

import "os"

// punch leaves the blocks for Close to free.
func (osFile) punch(_, _ int64) error { return nil }

// bypassCache says that the file stays in the system's cache.
func (osFile) bypassCache(int64, *cacheAccount) storage { return nil }

func inMemory(dir string) (bool, error) {
	_, err := os.Stat(dir)
	return false, err
}
