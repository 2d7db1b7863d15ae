package linesort

import (
	"bytes"
	"context"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/memory"
)

// A worker adds blocks of input to the sorter. The comment on [sorter] says how
// workers share it.
type worker struct {
	s      *sorter
	feeds  []*feed          // to be read one after another
	writer *tungsort.Writer // nil until it is needed

	text     *lines.Buffer
	encoding *lines.Buffer
	queue    queue // used only when workers take turns

	position int64 // of its block
	alone    bool  // it has the turn, or holds the sorter's longRecord
	records  int64 // that it has added
}

func newWorker(s *sorter) (w *worker, err error) {
	w = &worker{s: s}
	format := s.job.format
	format.AllocateLong = func(size int) (*memory.Page, error) {
		w.beAlone()
		return s.job.format.AllocateLong(size)
	}
	if w.text, err = newLineBuffer(&format); err != nil {
		return nil, err
	}
	// Less than a line, which is held beside it.
	w.encoding, err = format.NewBuffer(format.MaxLine / 3 * 2)
	return w, err
}

// run adds blocks until each feed ends, or comes to where the sort has failed.
func (w *worker) run(ctx context.Context) {
	for _, f := range w.feeds {
		for more := true; more; {
			more = w.step(ctx, f)
		}
	}
	s := w.s
	s.replacing.RLock()
	defer s.replacing.RUnlock()
	s.fail(w.position, w.closeWriter())
}

// step adds one block, and reports whether there was one.
func (w *worker) step(ctx context.Context, f *feed) bool {
	defer w.endBlock()
	b := w.nextBlock(f)
	if b.text != nil {
		w.s.fail(w.position, w.addBlock(ctx, b))
	}
	return b.text != nil
}

func (w *worker) nextBlock(f *feed) block {
	f.mu.Lock()
	defer f.mu.Unlock()
	w.position = f.position
	f.position++
	if w.position > w.s.failedAt.Load() {
		return block{}
	}
	b, err := f.next(w.text)
	w.s.fail(w.position, err) // before another worker reads on
	return b
}

// beAlone waits until this is the one worker that may hold a long record.
func (w *worker) beAlone() {
	switch {
	case w.alone:
	case w.s.turns != nil:
		w.s.turns.await(w.position)
	default:
		w.s.longRecord.Lock()
	}
	w.alone = true
}

// endBlock gives back what a long record took, and lets the next worker go on.
func (w *worker) endBlock() {
	w.text.Shrink()
	w.encoding.Shrink()
	if w.s.turns != nil {
		w.beAlone()
		w.s.turns.pass()
	} else if w.alone {
		w.s.longRecord.Unlock()
	}
	w.alone = false
}

func (w *worker) addBlock(ctx context.Context, b block) (err error) {
	j, text := w.s.job, b.text
	if w.s.turns != nil {
		if text, err = w.addInTurn(text); err != nil {
			return err
		}
	}
	for {
		if text, err = w.addOrdinary(text); len(text) == 0 || err != nil {
			return err
		}
		record, rest := j.format.Cut(text)
		if table := j.opts.CSV; table != nil {
			if err := table.Check(record); err != nil {
				before := b.text[:len(b.text)-len(text)]
				return b.in.errorAt(b.line+int64(bytes.Count(before, []byte{j.opts.Terminator})), err)
			}
		}
		if err := w.addLong(ctx, record); err != nil {
			return err
		}
		text = rest
	}
}

// addOrdinary adds records up to the first that is bad or too long to encode in a
// block, and returns the text from there on.
func (w *worker) addOrdinary(text []byte) (rest []byte, err error) {
	s := w.s
	s.replacing.RLock()
	defer s.replacing.RUnlock()
	if s.failedAt.Load() < w.position {
		return nil, nil // and the sorter may be gone
	}
	add, err := w.adder()
	switch {
	case err != nil:
		return nil, err
	case s.encodes():
		return w.encodeEach(text, add)
	case s.job.opts.CSV != nil:
		return w.checkEach(text, add)
	}
	terminator, value, count := s.job.opts.Terminator, s.plainValue, int64(0)
	for ; len(text) > 0 && err == nil; count++ {
		end := bytes.IndexByte(text, terminator)
		err, text = add(text[:end], value), text[end+1:]
	}
	w.records += count
	return nil, err
}

type addFunc func(key, value []byte) error

// encodeEach gives add the encoding of each record. It returns the text from the
// first record that cannot be encoded, or that add refuses.
func (w *worker) encodeEach(text []byte, add addFunc) (_ []byte, err error) {
	j, count := w.s.job, int64(0)
	order, buf, table := w.s.order, w.encoding.Bytes(), j.opts.CSV
	for len(text) > 0 {
		record, rest := j.format.Cut(text)
		if table == nil || !table.Skips(record) {
			key, value, ok := order.Encode(buf, record)
			if !ok {
				break
			}
			if err = add(key, value); err != nil {
				break
			}
			count++
		}
		text = rest
	}
	w.records += count
	return text, err
}

// checkEach gives add each CSV record as it is. It returns the text from the first
// that is bad.
func (w *worker) checkEach(text []byte, add addFunc) (_ []byte, err error) {
	j := w.s.job
	for len(text) > 0 && err == nil {
		record, rest := j.format.Cut(text)
		if !j.opts.CSV.Skips(record) {
			if bad := j.opts.CSV.Check(record) != nil; bad {
				break
			}
			err = add(record, w.s.plainValue)
			w.records++
		}
		text = rest
	}
	return text, err
}

// addLong adds a good record whose encoding is larger than a block.
func (w *worker) addLong(ctx context.Context, record []byte) (err error) {
	s := w.s
	w.beAlone() // from here on, nobody else replaces the sorter
	if s.failedAt.Load() < w.position {
		return nil
	}
	defer w.encoding.Shrink()
	var key, value []byte
	encoded := false
	for s.encodes() && !encoded && !w.encoding.Full() {
		if err := w.encoding.Grow(0); err != nil {
			return err
		}
		key, value, encoded = s.order.Encode(w.encoding.Bytes(), record)
	}
	if !encoded {
		w.encoding.Shrink()
		if key, value = record, s.plainValue; s.encodes() {
			if err := s.switchToComparator(ctx); err != nil {
				return err
			}
		}
	}
	add, err := w.adder()
	if err != nil {
		return err
	}
	w.records++
	return add(key, value)
}

// adder returns the way for this worker to add a record. Where records come from
// one goroutine at a time, the sorter's own workers sort them.
func (w *worker) adder() (_ addFunc, err error) {
	s := w.s
	if len(s.workers) == 1 || s.turns != nil {
		return s.records.Add, nil
	}
	if w.writer == nil {
		if w.writer, err = s.records.NewWriter(); err != nil {
			return nil, err
		}
	}
	return w.writer.Add, nil
}

func (w *worker) closeWriter() error {
	writer := w.writer
	if w.writer = nil; writer == nil {
		return nil
	}
	return writer.Close()
}
