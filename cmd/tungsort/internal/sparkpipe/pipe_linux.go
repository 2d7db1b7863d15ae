package sparkpipe

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeSize is the most that Linux grants an ordinary user by default.
const pipeSize = 1 << 20

// EnlargePipe lets the parent run several batches ahead. Without it a batch does
// not fit in the pipe, and the two processes take turns.
func EnlargePipe(f *os.File) {
	// It fails if f is no pipe or the user's allowance is spent. That costs only speed.
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, pipeSize)
}
