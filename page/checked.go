package page

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
)

const (
	poisonFresh = 0xcd
	poisonFreed = 0xdb
)

// Checked is a Source for tests. It fills new and freed pages with poison,
// refuses to unmap a page twice, and names where each leaked page was mapped.
// The zero value is ready, and any goroutine may call it.
type Checked struct {
	// Source supplies the pages. Nil means [Heap], under which a stale reader
	// finds poison; under [Mmap] it faults.
	Source Source

	mu   sync.Mutex
	live map[*byte]origin
}

// An origin is the size of a live page and the calls that mapped it.
type origin struct {
	size  int
	stack [8]uintptr
}

func (c *Checked) source() Source {
	if c.Source == nil {
		return Heap{}
	}
	return c.Source
}

// Map implements [Source].
func (c *Checked) Map(size int) ([]byte, error) {
	b, err := c.source().Map(size)
	if err != nil {
		return nil, err
	}
	poison(b, poisonFresh)
	o := origin{size: size}
	runtime.Callers(2, o.stack[:])

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live == nil {
		c.live = make(map[*byte]origin)
	}
	c.live[&b[0]] = o
	return b, nil
}

// Unmap implements [Source].
func (c *Checked) Unmap(b []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(b) == 0 || c.live[&b[0]].size != len(b) {
		return fmt.Errorf("unmap of %d bytes that are not a live page", len(b))
	}
	delete(c.live, &b[0])
	poison(b, poisonFreed)
	return c.source().Unmap(b)
}

// Leaks returns an error that lists the pages still mapped, or nil if there are none.
func (c *Checked) Leaks() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var leaks []error
	for _, o := range c.live {
		var where strings.Builder
		frames := runtime.CallersFrames(o.stack[:])
		for f, _ := frames.Next(); f.Function != ""; f, _ = frames.Next() {
			fmt.Fprintf(&where, "\n\t%s (%s:%d)", f.Function, f.File, f.Line)
		}
		leaks = append(leaks, fmt.Errorf("leaked a page of %d bytes, mapped at%s", o.size, &where))
	}
	return errors.Join(leaks...)
}

func poison(b []byte, with byte) {
	b[0] = with
	for n := 1; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}
