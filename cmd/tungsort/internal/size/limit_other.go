//go:build !linux && !darwin

package size

// processLimit finds no limit: Windows has no ulimit.
func processLimit() uint64 { return unlimited }
