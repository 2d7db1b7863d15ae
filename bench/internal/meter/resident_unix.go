//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

func peakResident(state *os.ProcessState) uint64 {
	peak := uint64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak // bytes here, KiB elsewhere
	}
	return peak << 10
}
