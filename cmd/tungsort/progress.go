package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// isTerminal takes a reader or a writer.
func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A progress is a bar on a terminal that follows the input and then the output.
// Any goroutine may call it. A failure to draw never fails the sort.
type progress struct {
	terminal io.Writer

	mu      sync.Mutex
	bar     *progressbar.ProgressBar // nil once cleared
	read    int64
	writing bool
}

// newProgress starts a bar for total bytes of input, or -1 for an unknown amount.
func newProgress(terminal io.Writer, total int64) *progress {
	p := &progress{terminal: terminal}
	p.start("reading", total)
	return p
}

func (p *progress) start(phase string, total int64) {
	if total == 0 {
		total = -1
	}
	p.bar = progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(p.terminal),
		progressbar.OptionSetDescription(phase),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionUseIECUnits(true),
		progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), // no goroutine of its own
		progressbar.OptionClearOnFinish(),
	)
}

// input returns a writer that counts what is read.
func (p *progress) input() io.Writer {
	return writerFunc(func(b []byte) (int, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.read += int64(len(b))
		if p.bar != nil {
			_ = p.bar.Add(len(b))
		}
		return len(b), nil
	})
}

// output returns out, watched. Output that a terminal may show, itself or at the
// end of a pipe, ends the bar. A streaming job's bar stays with its input.
func (p *progress) output(out io.Writer, streaming bool) io.Writer {
	if file, ok := out.(*os.File); ok {
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			return writerFunc(func(b []byte) (int, error) {
				p.clear()
				return out.Write(b)
			})
		}
	}
	if streaming {
		return out
	}
	return writerFunc(func(b []byte) (int, error) {
		p.wrote(len(b))
		return out.Write(b)
	})
}

func (p *progress) wrote(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.writing {
		p.writing = true
		_ = p.bar.Clear()
		p.start("writing", p.read)
	}
	_ = p.bar.Add(n)
}

// above returns a writer for messages, which takes the bar off their line.
func (p *progress) above(messages io.Writer) io.Writer {
	return writerFunc(func(b []byte) (int, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.bar != nil {
			_ = p.bar.Clear()
		}
		return messages.Write(b)
	})
}

// clear removes the bar for good.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }
