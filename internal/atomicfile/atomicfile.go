// Package atomicfile writes files that are whole or absent.
//
// On Linux a file has no name until it is committed, so a crash leaves nothing
// behind. On other systems, on file systems without O_TMPFILE, and for an
// instant while one file replaces another, it has a hidden name of the form
// .tungsort-HASH-N.tmp beside its target. The next Create for the same target
// removes such a file if its writer is gone, and spares it otherwise. A
// [TempDir] is cleared away by the same rule. Nothing here needs hard links.
package atomicfile

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tungsort/tungsort/internal/pagecache"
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
	writer *pagecache.Writer
	target string
	temp   string // the hidden name, while there is one
	sync   bool
	closed bool
	link   func(*os.File, string) error // linkUnnamed, except in tests
}

// Create starts a file that a commit will name path. The directory must exist.
// A symbolic link at path is not followed.
func Create(path string, opts Options) (*File, error) {
	return create(path, opts, openUnnamed)
}

func create(path string, opts Options, unnamed func(string, fs.FileMode) (*os.File, error)) (*File, error) {
	removeAbandoned(path)
	f := &File{target: path, sync: opts.Sync, link: linkUnnamed}
	perm := cmp.Or(opts.Perm, 0o666)
	var err error
	if f.File, err = unnamed(path, perm); errors.Is(err, errors.ErrUnsupported) {
		err = f.openHidden(perm)
	}
	if err != nil {
		return nil, pathError("create", path, err)
	}
	f.writer = pagecache.NewWriter(f.File)
	return f, nil
}

// Write appends. A file that is too large for the page cache leaves that to other data.
func (f *File) Write(p []byte) (int, error) { return f.writer.Write(p) }

func (f *File) openHidden(perm fs.FileMode) (err error) {
	f.temp, err = claimTemp(f.target, func(name string) error {
		file, err := openHeld(name, perm)
		if err == nil {
			f.File = file
		}
		return err
	})
	return err
}

// Commit gives the file its name, replacing whatever has it. The File is closed
// afterwards, whether or not that worked.
func (f *File) Commit() error {
	if f.closed {
		return pathError("commit", f.target, fs.ErrClosed)
	}
	err := f.flush()
	if err == nil {
		err = f.publish()
	}
	if err == nil && f.sync {
		err = syncDir(dirOf(f.target))
	}
	if err = cmp.Or(err, f.Close()); err != nil {
		return pathError("commit", f.target, err)
	}
	return nil
}

func (f *File) flush() error {
	if f.sync {
		if err := f.Sync(); err != nil {
			return err
		}
	}
	return finishWriting(f.File)
}

func (f *File) publish() error {
	if f.temp == "" {
		err := f.link(f.File, f.target)
		if errors.Is(err, fs.ErrExist) {
			// Only rename replaces a file, and it needs a name to start from.
			f.temp, err = claimTemp(f.target, func(name string) error { return f.link(f.File, name) })
		}
		// link(2) gives EPERM where the file system has no hard links.
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
			err = f.copyToHidden()
		}
		if err != nil || f.temp == "" {
			return err
		}
	}
	if err := os.Rename(f.temp, f.target); err != nil {
		return err
	}
	f.temp = ""
	return nil
}

// copyToHidden replaces an unnamed file that cannot be linked with a copy.
func (f *File) copyToHidden() error {
	unnamed := f.File
	info, err := unnamed.Stat()
	if err == nil {
		err = f.openHidden(0o600)
	}
	if err != nil {
		return err
	}
	copyOwner(f.File, info)
	_ = f.Chmod(info.Mode()) // Such a file system may have no modes either.
	_, err = io.Copy(f.File, io.NewSectionReader(unnamed, 0, info.Size()))
	return cmp.Or(err, unnamed.Close(), f.flush())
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
