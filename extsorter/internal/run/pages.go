package run

import (
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/record"
)

// This file is the part of a Writer that makes a run in memory.

// pieceSize is how much is copied at once, so that it is still in the cache when its
// offsets are noted.
const pieceSize = 32 << 10

// addToPages takes records from s for as long as the run is in memory.
func (w *Writer) addToPages(s *record.Sorted) error {
	gather := s.GatherEntries
	if w.run.Layout.Fixed() {
		gather = s.Gather
	}
	for len(s.Pairs) > 0 && w.pageSize > 0 {
		most := min(pieceSize, w.page.Free())/(w.expected.RecordSize()+record.OffsetSize) + 1
		room := w.page.Room(most)
		block := gather(room[:min(len(room), pieceSize)], most)
		if block.Count == 0 {
			block = gather(w.page.Room(1), 1)
		}
		if block.Count == 0 {
			first := s.At(0)
			if err := w.addPage(record.Header + first.Size()); err != nil {
				return err
			}
			continue
		}
		w.page.Commit(len(block.Data), block.Count)
		w.note(block.Count, len(block.Data), nil)
		s.Skip(block.Count)
		if err := w.format.Stop(); err != nil {
			return err
		}
	}
	return nil
}

// addPage starts a page that has room for an entry of a size. If there is no idle memory for
// one, the rest of the records go to a file.
func (w *Writer) addPage(entry int) error {
	r := w.run
	rest := w.expected.Bytes - r.Bytes
	if !r.Layout.Fixed() {
		rest += record.OffsetSize * (w.expected.Records - r.Records)
	}
	size := w.pageSize
	if rest > 0 && rest < int64(size)*3/4 {
		size = int(rest)
	}
	memory, ok, err := buffer.Try(w.format.Mem, max(size, entry+record.OffsetSize))
	if !ok {
		w.leaveMemory()
		return err
	}
	w.closePage()
	r.pages = append(r.pages, page{first: r.end, memory: memory})
	w.page = record.NewBuilder(r.Layout, memory.Bytes())
	return nil
}

func (w *Writer) closePage() {
	if pages := w.run.pages; len(pages) > 0 {
		pages[len(pages)-1].Block = w.page.Block
	}
}

// leaveMemory ends the run in memory, if it has not ended, and starts another.
func (w *Writer) leaveMemory() {
	if w.pageSize == 0 {
		return
	}
	w.closePage()
	if len(w.run.pages) > 0 {
		w.inMemory = w.run
	}
	w.pageSize = 0
	w.startRun()
}
