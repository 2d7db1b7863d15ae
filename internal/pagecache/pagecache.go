// Package pagecache keeps a large file from pushing other data out of the system's page cache.
package pagecache

import (
	"os"

	"github.com/tungsort/tungsort/internal/hostmemory"
)

// The disk suite of bench/ chose these.
const (
	// MaxWindow is the most that is worth sending to the disk at once.
	MaxWindow = 8 << 20
	// Step is how much a file writes between two looks at the host's memory.
	Step = 16 << 20
	// spareShare keeps a file to a third of what is still spare, and so to a quarter of what was.
	// Other files and processes see its bytes as dirty, and take less in turn.
	spareShare = 3
)

// Plenty returns how many bytes can lie in the cache just now at no cost to others.
func Plenty() int64 { return hostmemory.Spare(os.DirFS("/")) / spareShare }

// A Writer fills a new file from its start. It uses the cache while that is plentiful, and a
// [Drain] from then on.
type Writer struct {
	file   *os.File
	plenty func() int64
	// It has written so many bytes, and looks at the host's memory again at granted.
	written, granted int64
	drain            *Drain
}

// NewWriter returns a writer to an empty file.
func NewWriter(file *os.File) *Writer { return &Writer{file: file, plenty: Plenty, granted: Step} }

func (w *Writer) Write(p []byte) (int, error) {
	if w.drain == nil && w.written >= w.granted {
		w.granted = w.written + Step
		if w.granted > w.plenty() {
			w.drain = NewDrain(w.file, w.written)
		}
	}
	n, err := w.file.Write(p)
	w.written += int64(n)
	if err == nil && w.drain != nil {
		err = w.drain.Wrote(w.written, MaxWindow)
	}
	return n, err
}
