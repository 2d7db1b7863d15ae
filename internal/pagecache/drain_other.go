//go:build !linux

package pagecache

import "os"

// A Drain takes the bytes that are appended to a file out of the cache. Only Linux has one.
type Drain struct{}

// NewDrain returns nil.
func NewDrain(*os.File, int64) *Drain { return nil }

// Wrote does nothing.
func (*Drain) Wrote(_, _ int64) error { return nil }
