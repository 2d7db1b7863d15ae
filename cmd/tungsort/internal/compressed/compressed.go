// Package compressed reads and writes the files that their extensions say are compressed, and
// tells how much heap that takes, so that a budget can be charged for it.
package compressed

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A Format is a way to compress a file, by the name of its program.
type Format string

// The formats. Bzip2 can only be read.
const (
	None  Format = ""
	Gzip  Format = "gzip"
	Zstd  Format = "zstd"
	Bzip2 Format = "bzip2"
)

// Of returns the format that a file's extension names.
func Of(name string) Format {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".gz":
		return Gzip
	case ".zst":
		return Zstd
	case ".bz2":
		return Bzip2
	}
	return None
}

// The heap that each takes. TestMemoryIsCovered holds the libraries to these.
const (
	readSize          = 32 << 10
	gzipReaderMemory  = readSize + 96<<10
	bzip2ReaderMemory = readSize + 3712<<10
	zstdReaderMemory  = readSize + 1<<20 // beside a frame's window

	gzipWriterMemory = 1280 << 10
	zstdWriterMemory = 4 << 20
	// zstdWriterWindow finds nearly all that the library's 8 MiB would in sorted lines, whose
	// neighbours are the most alike.
	zstdWriterWindow = 512 << 10

	// UsualReaderMemory is the most that a reader takes, unless its file was written by zstd with
	// --long or --ultra. RFC 8878 recommends that encoders keep to a window of 8 MB.
	UsualReaderMemory = zstdReaderMemory + 8<<20
)

// gzipMark starts every gzip file.
const gzipMark = "\x1f\x8b"

// NewReader returns the text of the named file, whose bytes are in source. It reads a file of
// several members, frames or streams as one, and needs no closing.
//
// Before it takes memory, it calls charge with the total that it will then hold, and fails if
// charge does. Its errors name the file, and never match io.ErrUnexpectedEOF, which callers
// take for a short file.
func (f Format) NewReader(name string, source io.Reader, charge func(total int64) error) (io.Reader, error) {
	r := &reader{name: name, format: f, charge: charge}
	in := bufio.NewReaderSize(source, readSize)
	if _, err := in.Peek(1); err != nil { // even no text has a header
		return nil, r.explain(err)
	}
	if err := r.take(f.leastReaderMemory()); err != nil {
		return nil, r.explain(err)
	}
	var err error
	switch f {
	case Gzip:
		if start, _ := in.Peek(len(gzipMark)); !strings.HasPrefix(gzipMark, string(start)) {
			return nil, r.explain(gzip.ErrHeader) // the library would call a few bytes of plain text cut
		}
		r.text, err = gzip.NewReader(in)
	case Bzip2:
		r.text = bzip2.NewReader(in)
	case Zstd:
		frames := &zstdFrames{in: in, start: func(window int64) error { return r.take(zstdReaderMemory + window) }}
		r.text, err = zstd.NewReader(frames, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(largestWindow))
	}
	if err != nil {
		return nil, r.explain(err)
	}
	return r, nil
}

func (f Format) leastReaderMemory() int64 {
	return map[Format]int64{Gzip: gzipReaderMemory, Bzip2: bzip2ReaderMemory, Zstd: zstdReaderMemory}[f]
}

// ReaderMemory returns what a reader of the named file will take, as far as its start shows.
func (f Format) ReaderMemory(name string) int64 {
	if f == Zstd {
		return zstdReaderMemory + firstWindow(name)
	}
	return f.leastReaderMemory()
}

type reader struct {
	name    string
	format  Format
	text    io.Reader
	charge  func(total int64) error
	charged int64
	refusal error // of charge
}

func (r *reader) take(total int64) error {
	if total > r.charged {
		r.charged, r.refusal = total, r.charge(total)
	}
	return r.refusal
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // Only a bare io.EOF is a clean end.
		err = r.explain(err)
	}
	return n, err
}

// ErrFormat marks a file that is not in the format that its name says, or is damaged.
var ErrFormat = errors.New("it is damaged, or is not")

func (r *reader) explain(err error) error {
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case r.refusal != nil:
		return fmt.Errorf("%s: %w", r.name, r.refusal)
	case unreadable:
		return err
	case errors.Is(cutIfEnded(err), errCut):
		return fmt.Errorf("%s: it is cut short: it ends in the middle of its %s data", r.name, r.format)
	}
	return fmt.Errorf("%s: %w %s data: %s", r.name, ErrFormat, r.format, err.Error())
}

// WriterMemory returns what a writer takes.
func (f Format) WriterMemory() int64 {
	return map[Format]int64{Gzip: gzipWriterMemory, Zstd: zstdWriterMemory}[f]
}

// NewWriter returns a writer of Gzip or Zstd, at the level that its program uses by default. It
// writes nothing before it is written to or closed. Close ends the data, and a writer that is
// not closed leaves a file that shows that it is cut.
func (f Format) NewWriter(sink io.Writer) (io.WriteCloser, error) {
	switch f {
	case Gzip:
		return gzip.NewWriter(sink), nil
	case Zstd:
		return zstd.NewWriter(sink, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstdWriterWindow), zstd.WithZeroFrames(true))
	}
	return nil, fmt.Errorf("cannot write %s", f)
}
