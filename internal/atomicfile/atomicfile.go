// Package atomicfile writes files that are whole or absent.
//
// On Linux a file has no name until it is committed, so a crash leaves nothing
// behind. On other systems, on file systems without O_TMPFILE, and for an
// instant while one file replaces another, it has a hidden name of the form
// .tungsort-HASH-N.tmp beside its target. The next Create for the same target
// removes such a file if its writer is gone, and spares it otherwise.
package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Options configures a File. The zero value works.
type Options struct {
	// Perm is the file's mode before the umask. 0 means 0o666.
	Perm fs.FileMode
	// Sync makes a commit survive a power failure: it flushes the file before
	// naming it, and the directory afterwards.
	Sync bool
}

// A File is an output that readers cannot see until it is committed. Read and
// write through the embedded file, but close only the File. One goroutine at a
// time may commit or close it.
type File struct {
	*os.File
	target string
	temp   string // the hidden name, while there is one
	sync   bool
	closed bool
}

// Create starts a file that a commit will name path. The directory must exist.
// A symbolic link at path is not followed.
func Create(path string, opts Options) (*File, error) {
	return create(path, opts, openUnnamed)
}

func create(path string, opts Options, unnamed func(string, fs.FileMode) (*os.File, error)) (*File, error) {
	removeAbandoned(path)
	f := &File{target: path, sync: opts.Sync}
	perm := cmp.Or(opts.Perm, 0o666)
	var err error
	if f.File, err = unnamed(path, perm); errors.Is(err, errors.ErrUnsupported) {
		f.temp, err = claimTemp(path, func(name string) (err error) {
			f.File, err = openHeld(name, perm)
			return err
		})
	}
	if err != nil {
		return nil, pathError("create", path, err)
	}
	return f, nil
}

// Commit gives the file its name, replacing whatever has it. The File is closed
// afterwards, whether or not that worked.
func (f *File) Commit() error {
	return f.commit(func() error {
		if f.temp == "" {
			err := linkUnnamed(f.File, f.target)
			if !errors.Is(err, fs.ErrExist) {
				return err
			}
			// Only rename replaces a file, and it needs a name to start from.
			f.temp, err = claimTemp(f.target, func(name string) error { return linkUnnamed(f.File, name) })
			if err != nil {
				return err
			}
		}
		if err := os.Rename(f.temp, f.target); err != nil {
			return err
		}
		f.temp = ""
		return nil
	})
}

// CommitExclusive is Commit, except that the first file to take the name keeps
// it. Later ones are discarded with an error that matches fs.ErrExist.
func (f *File) CommitExclusive() error {
	return f.commit(func() error {
		if f.temp == "" {
			return linkUnnamed(f.File, f.target)
		}
		return os.Link(f.temp, f.target)
	})
}

func (f *File) commit(publish func() error) error {
	if f.closed {
		return pathError("commit", f.target, fs.ErrClosed)
	}
	var err error
	if f.sync {
		err = f.Sync()
	}
	if err == nil {
		err = finishWriting(f.File)
	}
	if err == nil {
		err = publish()
	}
	if err == nil && f.sync {
		err = syncDir(dirOf(f.target))
	}
	if err = cmp.Or(err, f.Close()); err != nil {
		return pathError("commit", f.target, err)
	}
	return nil
}

// Close discards the file unless it was committed. It is safe to call twice.
func (f *File) Close() error {
	if f.closed {
		return nil
	}
	f.closed = true
	if f.temp == "" {
		return closeFile(f.File)
	}
	return removeHeld(f.File, f.temp)
}

// closeFile closes a file that finishWriting may have closed already.
func closeFile(file *os.File) error {
	if err := file.Close(); !errors.Is(err, fs.ErrClosed) {
		return err
	}
	return nil
}

// dirOf is filepath.Dir without its cleaning, which is wrong for "link/..".
func dirOf(path string) string {
	dir, _ := filepath.Split(path)
	return cmp.Or(dir, ".")
}

// pathError reports err against the target, the only name the caller knows.
func pathError(op, target string, err error) error {
	return &fs.PathError{Op: op, Path: target, Err: cmp.Or(errors.Unwrap(err), err)}
}
