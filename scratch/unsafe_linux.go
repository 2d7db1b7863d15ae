package scratch

import "unsafe"

// addressOf returns where p starts. Safe: the number is never made a pointer again.
func addressOf(p []byte) int64 { return int64(uintptr(unsafe.Pointer(unsafe.SliceData(p)))) }
