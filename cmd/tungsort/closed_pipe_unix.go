//go:build unix

package main

import (
	"errors"
	"syscall"
)

// isClosedPipe reports whether err is from a write to a pipe whose reader has left.
func isClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }
