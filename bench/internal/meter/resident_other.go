//go:build !unix

package main

import "os"

// peakResident is unknown without getrusage.
func peakResident(*os.ProcessState) uint64 { return 0 }
