//go:build unix

package scratch

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func createAndUnlink(dir string) (*os.File, error) {
	f, err := os.CreateTemp(dir, "tungsort-*")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// isFull reports whether another directory might take what this one refused.
// EFBIG comes with SIGXFSZ, on which a Go program takes no action.
func isFull(err error) bool {
	return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EFBIG)
}
