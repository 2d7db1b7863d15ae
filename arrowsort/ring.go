package arrowsort

import (
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tungsort/tungsort/arrowsort/internal/rows"
)

// A ring decodes on several workers. They take turns to copy the rows of a few batches
// from the iterator, and the caller collects their batches in the same order.
type ring struct {
	workers []ringWorker
	due     int // the worker whose batch is next
	stopped chan struct{}
	running sync.WaitGroup
}

type ringWorker struct {
	decoders []*rows.Decoder // one for each batch of a turn
	turn     chan struct{}   // has a token when the iterator is this worker's
	output   chan ringOutput // has room for all batches of a turn but the last
}

type ringOutput struct {
	batch    arrow.RecordBatch
	endsTurn bool
	err      error
}

var errStopped = errors.New("the reader was released")

func startRing(cursor *rows.Cursor, plan outputPlan, newDecoder func() *rows.Decoder) *ring {
	r := &ring{stopped: make(chan struct{})}
	for range plan.workers {
		w := ringWorker{turn: make(chan struct{}, 1), output: make(chan ringOutput, plan.perTurn-1)}
		for range plan.perTurn {
			w.decoders = append(w.decoders, newDecoder())
		}
		r.workers = append(r.workers, w)
	}
	r.workers[0].turn <- struct{}{}
	for i := range r.workers {
		r.running.Go(func() {
			err := catch("decoding a batch", func() error { return r.work(i, cursor) })
			r.send(i, ringOutput{err: err})
		})
	}
	return r
}

// work decodes worker i's share, until it meets the end of the rows or an error.
func (r *ring) work(i int, cursor *rows.Cursor) error {
	decoders := r.workers[i].decoders
	for {
		select {
		case <-r.workers[i].turn:
		case <-r.stopped:
			return errStopped
		}
		more := true
		for _, decoder := range decoders {
			more = more && decoder.Fill(cursor)
		}
		if more {
			r.workers[(i+1)%len(r.workers)].turn <- struct{}{}
		}
		for j, decoder := range decoders {
			if err := r.decode(i, decoder, more && j == len(decoders)-1); err != nil {
				return err
			}
		}
		if !more {
			return cmp.Or(cursor.Err(), io.EOF)
		}
	}
}

// decode sends the rows of one of worker i's decoders, as one batch unless that overflows.
func (r *ring) decode(i int, decoder *rows.Decoder, endsTurn bool) error {
	for decoder.Len() > 0 {
		batch, err := decoder.Decode()
		if err != nil {
			return err
		}
		if !r.send(i, ringOutput{batch: batch, endsTurn: endsTurn && decoder.Len() == 0}) {
			batch.Release()
			return errStopped
		}
	}
	return nil
}

// send waits for room for worker i's output, and reports whether there was any.
func (r *ring) send(i int, output ringOutput) bool {
	select {
	case r.workers[i].output <- output:
		return true
	case <-r.stopped:
		return false
	}
}

func (r *ring) next() (arrow.RecordBatch, error) {
	output := <-r.workers[r.due].output
	if output.endsTurn {
		r.due = (r.due + 1) % len(r.workers)
	}
	return output.batch, output.err
}

func (r *ring) stop() {
	close(r.stopped)
	r.running.Wait()
	for _, w := range r.workers {
		close(w.output)
		for output := range w.output {
			if output.batch != nil {
				output.batch.Release()
			}
		}
	}
}
