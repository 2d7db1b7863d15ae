// Package earlystack grows the main goroutine's stack once, before other packages are initialised.
//
// The stack would otherwise double four times during a sort of a few lines. Each time the runtime
// looks up every function on it, in tables that are not paged in yet, and copies it to new pages.
//
// The package must import nothing, as that is what lets it run first.
package earlystack

// frameSize brings the stack to 64 KiB, which is more than a small sort uses.
const frameSize = 40 << 10

func init() { reserve(false) }

// reserve needs a large frame, but touches none of its pages unless it is told to.
//
//go:noinline
func reserve(touch bool) {
	if touch {
		var frame [frameSize]byte
		keep(&frame)
	}
}

//go:noinline
func keep(*[frameSize]byte) {}
