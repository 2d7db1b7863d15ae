//go:build !linux

package host

import (
	"errors"
	"os"
)

var errNotLinux = errors.New("the disk suite needs Linux")

// Available fails here.
func Available() (int64, error) { return 0, errNotLinux }

// Hold fails here.
func Hold(int) error { return errNotLinux }

// DieFirst fails here.
func DieFirst() error { return errNotLinux }

// Settle fails here.
func Settle(string) error { return errNotLinux }

// Uncache fails here.
func Uncache(string) error { return errNotLinux }

// CreateDirect fails here.
func CreateDirect(string) (*os.File, error) { return nil, errNotLinux }
