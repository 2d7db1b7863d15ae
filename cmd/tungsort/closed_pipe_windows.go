package main

import (
	"errors"

	"golang.org/x/sys/windows"
)

// isClosedPipe reports whether err is from a write to a pipe whose reader has left.
// Windows has two errors for that, and Go maps neither to EPIPE.
func isClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_NO_DATA) || errors.Is(err, windows.ERROR_BROKEN_PIPE)
}
