package scratch

import (
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort/internal/pagecache"
)

// A cacheAccount holds a Disk's files to their part of the page cache. Any goroutine may call it.
//
// A file starts in the cache, and is charged for what it writes. Once it is refused, all its later
// bytes bypass the cache: they are sent to the disk a window at a time, and dropped when they are
// there.
type cacheAccount struct {
	limit  int64        // Options.CacheLimit
	plenty func() int64 // what the host can spare

	mu sync.Mutex
	// kept is the bytes that files are charged for. With the default limit, it may rise to
	// granted before the host's memory is looked at again.
	kept, granted int64

	bypassing atomic.Int64 // open files that have been refused
}

// The disk suite of bench/ chose these.
const (
	// inTransit is for the bytes on their way to the disk: two windows of each bypassing file.
	inTransit = 32 << 20
	minWindow = 256 << 10
)

func (c *cacheAccount) init(limit int64) {
	c.limit, c.plenty, c.granted = limit, pagecache.Plenty, pagecache.Step/4
}

// keep charges for n more bytes in the cache, and reports whether they may stay there.
func (c *cacheAccount) keep(n int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := c.kept + n
	switch {
	case c.limit < 0 || c.limit > 0 && kept > c.limit-inTransit:
		return false
	case c.limit == 0 && kept > c.granted:
		if kept+pagecache.Step > c.plenty() {
			return false
		}
		c.granted = kept + pagecache.Step
	}
	c.kept = kept
	return true
}

func (c *cacheAccount) credit(n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept -= n
	c.granted = min(c.granted, c.kept+pagecache.Step) // memory may be short by the time that they return
}

// window returns how much a bypassing file sends to the disk at once.
func (c *cacheAccount) window() int64 {
	window := int64(pagecache.MaxWindow)
	for window > minWindow && 2*window*c.bypassing.Load() > inTransit {
		window /= 2
	}
	return window
}
