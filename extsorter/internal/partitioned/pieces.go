package partitioned

import (
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/record"
)

// leastPiece is the least room that is worth starting a piece in.
const leastPiece = record.Header + 64

// A pieceWriter encodes the bytes of one partition after another, and builds a run's entries of
// them where they will stay. Its first error sticks, and finish returns it.
type pieceWriter struct {
	run       *run.Writer
	encoder   *codec.Encoder // nil if bytes are stored as they are
	piece     []byte         // the open one, with room for its header; its capacity is its limit
	partition int
	streaming bool // the encoder has a stream open
	err       error
}

// add appends plain bytes to a partition, which is not before the last. It reports whether to go on.
func (w *pieceWriter) add(partition int, p []byte) bool {
	if partition != w.partition {
		w.endPartition()
		w.partition = partition
	}
	if w.encoder == nil {
		_, _ = w.Write(p) // the error sticks
		return w.err == nil
	}
	if !w.streaming {
		w.encoder.Reset(w)
		w.streaming = true
	}
	_, err := w.encoder.Write(p)
	w.fail(err)
	return w.err == nil
}

// Write appends bytes as they are to be stored.
func (w *pieceWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && w.err == nil; {
		n := copy(w.piece[len(w.piece):cap(w.piece)], rest)
		w.piece, rest = w.piece[:len(w.piece)+n], rest[n:]
		if len(rest) > 0 {
			w.endPiece()
			w.startPiece()
		}
	}
	return len(p), w.err
}

func (w *pieceWriter) startPiece() {
	room, err := w.run.Room(leastPiece)
	if w.fail(err); err == nil {
		w.piece = room[:record.Header:len(room)]
	}
}

func (w *pieceWriter) endPiece() {
	if w.piece != nil {
		record.PutHeader(w.piece, uint64(w.partition), 0, len(w.piece)-record.Header, false)
		w.run.Commit(w.piece)
		w.piece = nil
	}
}

func (w *pieceWriter) endPartition() {
	if w.streaming {
		w.streaming = false
		w.fail(w.encoder.Close())
	}
	w.endPiece()
}

func (w *pieceWriter) finish() error {
	w.endPartition()
	return w.err
}

func (w *pieceWriter) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}
