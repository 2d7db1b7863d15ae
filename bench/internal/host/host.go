// Package host has what the disk suite asks of the operating system: to hold memory, to
// empty the page cache of a file, and to read and write past it. Only Linux does all that.
package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// LeastAvailable is the least memory, in bytes, that the machine's other processes are left.
const LeastAvailable int64 = 500e6

// Flush returns once the file at path, or every file below it, is on the disk.
func Flush(path string) error {
	return filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}
