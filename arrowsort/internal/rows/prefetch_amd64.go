//go:build !purego

package rows

// prefetch asks the processor for some bytes that are about to be used, and does not wait for
// them. It drops most of a large request, so ask for a little at a time, between other work.
//
//go:noescape
func prefetch(b []byte)
