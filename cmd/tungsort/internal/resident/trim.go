// Package resident measures the process's resident memory, and keeps down the
// part of it that no budget covers.
package resident

import (
	"os"
	"runtime/debug"
)

// gcPercent also sets the least heap that is collected, here to 1 MiB from 4.
// Records live off the heap, so collections stay rare and short.
const gcPercent = 25

// Trim makes room under the promise of a budget plus 16 MiB. Call it once, at
// the start of main.
func Trim() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	dropProgramPages()
}
