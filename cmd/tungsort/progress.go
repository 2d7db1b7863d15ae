package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// redrawInterval is the least time between two drawings in one phase.
const redrawInterval = 100 * time.Millisecond

// A progress is a bar on a terminal that follows the input and then the output.
// Any goroutine may call it. A failure to draw never fails the sort.
//
// It is drawn here, as the libraries for this link net/http or tables of character widths, which
// every run would then set up: that is a large part of the time of a small sort.
type progress struct {
	terminal io.Writer

	mu          sync.Mutex
	phase       string // "" once cleared
	done, total int64  // bytes; a total of 0 or less is not known
	started     time.Time
	drawn       time.Time
	width       int // of what is on the terminal
}

// newProgress starts a bar for total bytes of input, or -1 for an unknown amount.
func newProgress(terminal io.Writer, total int64) *progress {
	return &progress{terminal: terminal, phase: "reading", total: total, started: time.Now()}
}

// add counts bytes, and draws the bar if that is due. The caller holds mu.
func (p *progress) add(n int) {
	p.done += int64(n)
	now := time.Now()
	if p.phase == "" || now.Sub(p.drawn) < redrawInterval {
		return
	}
	const cells = 20
	line := p.phase
	// The output is taken to be as large as the input, until it turns out larger.
	if p.total > 0 && p.done <= p.total {
		share := float64(p.done) / float64(p.total)
		line += fmt.Sprintf(" %3.0f%% [%-*s]", 100*share, cells, strings.Repeat("#", int(cells*share)))
	}
	line += " " + humanize.IBytes(uint64(p.done))
	if elapsed := now.Sub(p.started); elapsed >= redrawInterval {
		line += fmt.Sprintf(", %s/s", humanize.IBytes(uint64(float64(p.done)/elapsed.Seconds())))
	}
	p.drawn, p.width = now, max(p.width, len(line))
	fmt.Fprintf(p.terminal, "\r%-*s", p.width, line)
}

// erase takes the bar off its line. The caller holds mu.
func (p *progress) erase() {
	if p.width > 0 {
		fmt.Fprintf(p.terminal, "\r%*s\r", p.width, "")
		p.width = 0
	}
}

// input returns a writer that counts what is read.
func (p *progress) input() io.Writer {
	return writerFunc(func(b []byte) (int, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.add(len(b))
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
	if p.phase == "reading" {
		p.phase, p.done, p.total, p.started, p.drawn = "writing", 0, p.done, time.Now(), time.Time{}
	}
	p.add(n)
}

// above returns a writer for messages, which takes the bar off their line.
func (p *progress) above(messages io.Writer) io.Writer {
	return writerFunc(func(b []byte) (int, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.erase()
		return messages.Write(b)
	})
}

// clear removes the bar for good.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.phase = ""
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }
