package extsorter

import (
	"fmt"
	"slices"

	"github.com/tungsort/tungsort/extsorter/internal/plan"
)

// This file is the part of the controller that keeps track of the phase, the writers and the readers.

// addWriter gives a writer its ID and its lane.
func (c *controller) addWriter(w *Writer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase != filling {
		return errInputEnded
	}
	if w != &c.s.first {
		c.lastWriter++
		w.id = c.lastWriter
	}
	c.writers = append(c.writers, w)
	c.state.Open(w.id)
	return nil
}

// removeWriter is for a writer that has no batch.
func (c *controller) removeWriter(w *Writer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i, ok := c.findWriter(w.id); ok {
		c.writers = slices.Delete(c.writers, i, i+1)
		c.state.Close(w.id)
		if w.id > 0 {
			c.addedByClosed += w.added
		}
	}
}

func (c *controller) findWriter(id int) (int, bool) {
	return slices.BinarySearchFunc(c.writers, id, func(w *Writer, id int) int { return w.id - id })
}

// writer returns an open writer.
func (c *controller) writer(id int) *Writer {
	i, _ := c.findWriter(id)
	return c.writers[i]
}

func (c *controller) openWriters() []*Writer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writers)
}

// tidy shortens the list of runs, if it is full. It is for a writer's goroutine.
func (c *controller) tidy() error {
	if c.currentPhase() != filling {
		return nil
	}
	return c.satisfy(c.s.status.ctx, &plan.Need{Kind: plan.Tidy, MayCombine: true}, nil)
}

func (c *controller) currentPhase() phase {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.phase
}

// beginReading ends the phase of filling, and reports whether there had ever been a further writer.
// It returns errSecondTime if the phase had ended already.
func (c *controller) beginReading() (writers bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase != filling {
		return false, errSecondTime
	}
	if err := c.writersOpen(); err != nil {
		return true, err
	}
	c.phase = reading
	return c.lastWriter > 0, nil
}

// furtherWriters reports whether there has ever been one, and returns an error if any is open.
func (c *controller) furtherWriters() (everHad bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastWriter > 0, c.writersOpen()
}

func (c *controller) writersOpen() error {
	if len(c.writers) > 1 {
		return fmt.Errorf("sorter: %d of its writers are still open: close them first", len(c.writers)-1)
	}
	return nil
}

// refill goes back to filling, with an empty list and one writer.
func (c *controller) refill(first *Writer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase == reading {
		c.writers = append(c.writers, first)
		c.state.Open(first.id)
	}
	c.phase = filling
	c.state.Forget()
}

// end tells neighbours that there is nothing more to ask for, and waits for the goroutines in the
// background. It reports whether the input had ended.
func (c *controller) end() (inputEnded bool) {
	c.mu.Lock()
	inputEnded, c.phase = len(c.writers) == 0, emptied
	c.mu.Unlock()
	c.background.Wait()
	return inputEnded
}

func (c *controller) addReader(r *reader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readers = append(c.readers, r)
}

// begin counts a reader among those that want a merge.
func (c *controller) begin(r *reader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Readers++
	c.state.Shared = c.state.Shared || !r.consumes
}

// removeReader closes a reader's merge too.
func (c *controller) removeReader(r *reader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.merge != nil {
		c.closeMerge(r.merge)
	}
	if r.begun {
		c.state.Readers--
		c.state.Shared = c.state.Readers > 0
	}
	if i := slices.Index(c.readers, r); i >= 0 {
		c.readers = slices.Delete(c.readers, i, i+1)
	}
}

// lastReader returns an open reader, or nil.
func (c *controller) lastReader() *reader {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.readers) == 0 {
		return nil
	}
	return c.readers[len(c.readers)-1]
}

// largest returns at least the size of any record in a run, as an entry.
func (c *controller) largest() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.runs.largest
}
