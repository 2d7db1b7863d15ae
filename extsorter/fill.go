package extsorter

import (
	"github.com/tungsort/tungsort/extsorter/internal/batch"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/record"
)

// This file is the part of a Writer that moves records from its stage to its batch.

// batchHints are what a writer's earlier batches say about its next. Only its goroutine uses them.
type batchHints struct {
	// size is the mean key and value of the last batch that filled up. Proven says that one has.
	size    int
	proven  bool
	closing bool
	// odd says that the open batch has been given a record that is not of its fixed layout, and
	// wasOdd that the last one was. Either makes a batch take entries.
	odd, wasOdd bool
	// A batch whose keys did not repeat makes the next ones go without a hash table, for
	// twice as long each time.
	hashBackoff, batchesUntilHash int
}

// pending is records on their way to a batch: first single, unless it is nil, and then the block.
type pending struct {
	single *record.Record
	block  record.Block
	// outgrown is a result of Combine that the batch could not hold. It goes before the block.
	outgrown *record.Record
}

func (p *pending) count() int {
	if p.single != nil {
		return p.block.Count + 1
	}
	return p.block.Count
}

// staged returns the records in the stage.
func (w *Writer) staged() record.Block {
	return record.Block{Layout: w.layout, Data: w.stage[:w.used], Count: int(w.added - w.flushed)}
}

// minFixed is the fewest records that show that all have one size.
const minFixed = 8

// flush moves the stage's records to the batch. If they all have one size, the stage's next
// ones are taken to have it too, and get no headers.
func (w *Writer) flush() error {
	if w.ended || w.added == w.flushed {
		return nil
	}
	block := w.staged()
	w.used, w.flushed = 0, w.added // first, since a neighbour's spiller may call the sorter's Spill
	if !block.Fixed() && block.Count >= minFixed && w.s.order.AllowsFixed() {
		first := record.Entry(block.Data)
		if layout := (record.Layout{KeyLen: first.KeyLen(), Size: first.Size() - record.Header}); layout.Fixed() {
			block = block.WithoutHeaders(layout)
			w.setLayout(block.Layout)
		}
	}
	return w.put(&pending{block: block})
}

// stageOrAdd adds a record after those in the stage, which it empties if it must.
func (w *Writer) stageOrAdd(r *record.Record) error {
	size, direct := record.Header+r.Size(), r.Size() > maxStaged
	if direct || w.layout.Fixed() || w.used+size > plan.StageSize {
		if err := w.flush(); err != nil {
			return err
		}
	}
	if !w.layout.Holds(r) {
		w.setLayout(record.Layout{})
	}
	switch {
	case direct:
		if err := w.put(&pending{single: r}); err != nil {
			return err
		}
		w.flushed++
	case w.layout.Fixed():
		w.used += copy(w.stage[w.used:], r.Key)
		w.used += copy(w.stage[w.used:], r.Value)
	default:
		w.used += r.Put(w.stage[w.used:])
	}
	w.count()
	return nil
}

// put adds records to the batch, and asks for another each time that it is full.
func (w *Writer) put(p *pending) error {
	w.hasFlushed = true
	for {
		contents := w.add(p)
		switch {
		case p.outgrown != nil:
			if err := w.admitOutgrown(p); err != nil {
				return err
			}
		case p.count() > 0:
			if err := w.makeRoom(p, &contents); err != nil {
				return err
			}
		case contents.Records == w.s.control.state.BatchRecords():
			return w.sealBatch()
		default:
			return nil
		}
	}
}

// add adds what the batch has room for, and returns what it then holds.
func (w *Writer) add(p *pending) batch.Contents {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.addLocked(p)
}

func (w *Writer) addLocked(p *pending) batch.Contents {
	b := w.batch
	if b == nil {
		return batch.Contents{}
	}
	if w.s.config.Combine != nil {
		foreign := &w.s.status.watch.foreign
		foreign.Add(1)
		defer foreign.Add(-1)
	}
	if p.single != nil && b.AddRecord(p.single) {
		p.single = nil
	}
	if p.single == nil && p.outgrown == nil && p.block.Count > 0 {
		w.hints.odd = w.hints.odd || !p.block.Fixed()
		p.block, p.outgrown = b.Add(p.block)
	}
	return b.Contents()
}

// admitOutgrown makes a result of Combine the next record, if the reservation can cover it.
func (w *Writer) admitOutgrown(p *pending) error {
	p.single, p.outgrown, w.hints.odd = p.outgrown, nil, true
	if size, limit := p.single.Size(), w.s.config.sizeLimit(); size > limit {
		return record.FoldTooLarge(size, limit)
	}
	return w.s.reservation.widen(p.single.Size())
}

// makeRoom has the open batch replaced by a larger one, or sealed and followed by a new one.
func (w *Writer) makeRoom(p *pending, old *batch.Contents) error {
	s, h := w.s, &w.hints
	h.odd = h.odd || p.single != nil || !p.block.Fixed() || old.Records > 0 && old.Layout.Fixed() && old.Layout != p.block.Layout
	spec := batch.Spec{Layout: h.layoutFor(p, old)}
	// The mean size comes from the best evidence: the open batch, the last full one, or the next records.
	size := h.size
	switch {
	case old.Records > 0:
		size = meanSize(old.Layout, old.Bytes, old.Records)
	case h.proven:
	case p.single != nil:
		size = p.single.Size()
	default:
		size = meanSize(p.block.Layout, int64(len(p.block.Data)), p.block.Count)
	}
	if p.single != nil {
		spec.Next = record.Header + p.single.Size()
	} else {
		spec.Next = record.Header + p.block.SizeOf(p.block.Data)
	}
	need := w.need(p, old, &spec, size)
	return s.control.satisfy(s.status.ctx, &need, func(step plan.Step) (bool, error) {
		return w.replaceBatch(p, old, spec, size, &step)
	})
}

// layoutFor returns the layout of a batch that is to hold some old records, and the pending ones.
func (h *batchHints) layoutFor(p *pending, old *batch.Contents) record.Layout {
	if h.odd || h.wasOdd || p.single != nil || old.Records > 0 && old.Layout != p.block.Layout {
		return record.Layout{}
	}
	return p.block.Layout
}

// meanSize returns that of the keys and values of some records.
func meanSize(layout record.Layout, bytes int64, records int) int {
	if layout.Fixed() {
		return layout.Size
	}
	return int((bytes+int64(records)-1)/int64(records)) - record.Header
}

func sizeIn(layout record.Layout, size int) int {
	if layout.Fixed() {
		return layout.Size
	}
	return record.Header + size
}

// need describes the writer to the planner, and decides whether its next batch has a hash table.
func (w *Writer) need(p *pending, old *batch.Contents, spec *batch.Spec, size int) plan.Need {
	s, h := w.s, &w.hints
	typical := sizeIn(spec.Layout, size)
	spec.Hashed = s.config.folds() && s.order.ByKey && h.batchesUntilHash == 0
	if old.Hashed && old.Records > 0 && !old.KeysFit(s.mem.FairShare()/s.batches.Cost(spec.Layout, typical, true)) {
		spec.Hashed, h.hashBackoff = false, min(max(2*h.hashBackoff, 8), 128)
		h.batchesUntilHash = h.hashBackoff
	}
	cost := s.batches.Cost(spec.Layout, typical, spec.Hashed)
	need := plan.Need{Kind: plan.Fill, MayCombine: true, Writer: plan.Writer{
		ID: w.id, Record: spec.Next, Typical: cost, Used: cost * int64(old.Records), Bytes: old.Bytes, Records: old.Records,
		Proven: h.proven || old.Records > 0, Folding: spec.Hashed,
	}}
	if h.closing {
		need.Writer.Last = max(p.count(), 1)
	}
	return need
}

// replaceBatch is the grant of a batch. The new one takes over the open one's records, if it has
// not been sealed. It gets its first new ones before anybody else can seal it, so that writers
// which take turns at the memory all get on.
func (w *Writer) replaceBatch(p *pending, old *batch.Contents, spec batch.Spec, size int, step *plan.Step) (ok bool, err error) {
	s, c := w.s, &w.s.control
	err = c.asJob(step.Bytes, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if err := s.status.stop(); err != nil {
			return err
		}
		if w.batch == nil && old.Records > 0 {
			size = w.hints.noteSealed(old, size)
			spec.Layout = w.hints.layoutFor(p, new(batch.Contents))
		}
		spec.Bytes, spec.Records, spec.Typical, spec.Old = step.Bytes, step.Count, sizeIn(spec.Layout, size), w.batch
		b, err := s.batches.New(spec)
		if b == nil {
			return err
		}
		if w.batch != nil {
			w.batch.Free()
		}
		w.batch, ok = b, true
		s.io.writeBuffers.Fill(step.Writes)
		c.setBatch(w.id, b.Contents().Held)
		w.addLocked(p)
		return nil
	})
	return ok, err
}

func (c *controller) setBatch(writer int, held int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Lane(writer).Batch = held
}

// noteSealed learns from a batch that has been sealed, and returns the size to expect. That changes
// only for good reason, since batches of the same sizes can reuse each other's pages.
func (h *batchHints) noteSealed(old *batch.Contents, size int) int {
	if !h.proven || max(size-h.size, h.size-size) > (h.size+record.Header)/16 {
		h.size, h.proven = size, true
	}
	h.wasOdd, h.odd = h.odd, false
	h.batchesUntilHash = max(h.batchesUntilHash-1, 0)
	if old.Hashed && old.Repeats() {
		h.hashBackoff = 0
	}
	return h.size
}

// sealBatch has the open batch sealed, if there is one.
func (w *Writer) sealBatch() error {
	old := w.add(new(pending))
	if old.Held == 0 {
		return nil
	}
	size := meanSize(old.Layout, old.Bytes, max(old.Records, 1))
	need := w.need(new(pending), &old, &batch.Spec{Layout: old.Layout}, size)
	w.hints.noteSealed(&old, size)
	return w.s.control.satisfy(w.s.status.ctx, &need, nil)
}

// takeBatch leaves the writer with no batch, and returns what it had. The caller holds w.mu.
func (w *Writer) takeBatch() (b batch.Batch) {
	b, w.batch = w.batch, nil
	return b
}

func (w *Writer) dropBatch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if b := w.takeBatch(); b != nil {
		b.Free()
		w.s.control.setBatch(w.id, 0)
	}
}
