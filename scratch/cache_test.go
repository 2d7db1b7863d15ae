package scratch

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/pagecache"
)

func TestWhatMayStayInTheCache(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct{ limit, spare, least, most int64 }{
		"none":                       {-1, 1 << 40, 0, 0},
		"a limit, less the transit":  {64 * mib, 0, 32 * mib, 32 * mib},
		"a limit below the transit":  {mib, 1 << 40, 0, 0},
		"a quarter of what is spare": {0, 1200 * mib, 270 * mib, 300 * mib},
		"a little if nothing is":     {0, 0, mib, 4 * mib},
	} {
		var cache cacheAccount
		cache.init(c.limit)
		cache.plenty = func() int64 { return (c.spare - cache.kept) / 3 } // what is kept is dirty
		for cache.keep(mib) {
			require.LessOrEqual(t, cache.kept, c.most, name)
		}
		require.GreaterOrEqual(t, cache.kept, c.least, name)
	}
}

func TestTheCacheIsAskedForAgainOnceMemoryIsShort(t *testing.T) {
	var cache cacheAccount
	cache.init(0)
	cache.plenty = func() int64 { return 1 << 40 }
	require.True(t, cache.keep(1<<30))
	cache.credit(1 << 30)
	cache.plenty = func() int64 { return 0 }
	require.False(t, cache.keep(2*pagecache.Step))
}

func TestWindowsShareTheTransit(t *testing.T) {
	var cache cacheAccount
	for files := int64(1); files <= 64; files++ {
		cache.bypassing.Store(files)
		require.LessOrEqual(t, 2*cache.window()*files, int64(inTransit))
	}
}
