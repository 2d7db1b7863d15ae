package arrowsort

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/semaphore"

	"github.com/tungsort/tungsort"
)

const (
	// writerShare is the least part of the budget that is worth a writer.
	writerShare = 2 << 20
	// A batch is cut into a chunk for each writer, within these numbers of rows.
	leastChunk, largestChunk = 1 << 10, 64 << 10
	// writerQueue is the bytes of small batches that may wait for each writer.
	writerQueue = 128 << 10
)

// addAll adds all of in, through as many writers as the budget has room for.
func (s *Sorter) addAll(in array.RecordReader, most int) (err error) {
	var writers []*Writer
	defer func() {
		for _, w := range writers {
			if closeErr := w.Close(); err == nil {
				err = closeErr
			}
		}
	}()
	most = int(min(int64(most), s.budget.share/max(writerShare, 8*int64(s.layout.EncoderMemory()))))
	for len(writers) < max(most, 1) {
		w, err := s.NewWriter()
		if len(writers) > 0 && errors.Is(err, tungsort.ErrOutOfMemory) {
			break
		} else if err != nil {
			return err
		}
		writers = append(writers, w)
	}
	if queue := int64(len(writers)) * writerQueue; len(writers) > 1 && s.budget.Acquire(s.ctx, queue) == nil {
		defer s.budget.Release(queue)
		return s.addInChunks(in, writers, queue)
	}
	for in.Next() {
		if err := writers[0].Add(in.RecordBatch()); err != nil {
			return err
		}
	}
	return endOfInput(in)
}

// A chunk is some rows of a batch, for one writer to add.
//
// The sorter orders equal keys by writer, but any writer may get any chunk. So each key
// ends with its chunk's number, which keeps equal keys in the order of the input.
type chunk struct {
	batch    arrow.RecordBatch
	from, to int
	number   uint64
	done     func()
}

// appendChunkNumber appends n so that bytes order as numbers do. It takes 3 bytes for
// the first 16 million chunks, so that with a date or an int32 the key is one word.
func appendChunkNumber(dst []byte, n uint64) []byte {
	if n < 0xff_0000 {
		return append(dst, byte(n>>16), byte(n>>8), byte(n))
	}
	return binary.BigEndian.AppendUint64(append(dst, 0xff), n)
}

// addInChunks reads in on the caller's goroutine, and runs each writer on one of its own.
func (s *Sorter) addInChunks(in array.RecordReader, writers []*Writer, queue int64) (err error) {
	ctx, fail := context.WithCancelCause(s.ctx)
	defer fail(nil)
	chunks := make(chan chunk, 2*len(writers))
	var running sync.WaitGroup
	for _, w := range writers {
		running.Go(func() {
			var number []byte
			for c := range chunks {
				if number = appendChunkNumber(number[:0], c.number); ctx.Err() == nil {
					if err := w.add(c.batch, c.from, c.to, number); err != nil {
						fail(err)
					}
				}
				c.done()
			}
		})
	}
	defer func() {
		close(chunks)
		running.Wait()
		if err == nil && ctx.Err() != nil {
			if err = s.ctx.Err(); err == nil {
				err = context.Cause(ctx)
			}
		}
	}()
	return s.cutChunks(ctx, in, chunks, len(writers), queue)
}

// cutChunks sends chunks until in ends or ctx is done. It asks for a batch only when the
// earlier ones that it retains are a single one, or have at most queue bytes.
func (s *Sorter) cutChunks(ctx context.Context, in array.RecordReader, chunks chan<- chunk, writers int, queue int64) error {
	retained, number := semaphore.NewWeighted(2*queue), uint64(0)
	for retained.Acquire(ctx, queue) == nil {
		if !in.Next() {
			return endOfInput(in)
		}
		batch := in.RecordBatch()
		if err := s.layout.Check(batch); err != nil {
			return err
		}
		rows := int(batch.NumRows())
		if rows == 0 {
			retained.Release(queue)
			continue
		}
		if err := catch("reading a dictionary, which may be malformed", func() error { return s.layout.UniteDictionaries(batch) }); err != nil {
			return err
		}
		weight := s.sizeOf(batch, queue)
		retained.Release(queue - weight)

		size := min(max((rows+writers-1)/writers, leastChunk), largestChunk)
		var left atomic.Int64
		left.Store(int64((rows + size - 1) / size))
		batch.Retain()
		done := func() {
			if left.Add(-1) == 0 {
				batch.Release()
				retained.Release(weight)
			}
		}
		for from := 0; from < rows; from, number = from+size, number+1 {
			chunks <- chunk{batch, from, min(from+size, rows), number, done}
		}
	}
	return nil
}

// sizeOf returns the bytes that retaining a batch keeps alive, or most if that is less.
func (s *Sorter) sizeOf(batch arrow.RecordBatch, most int64) int64 {
	size := int64(s.layout.BatchOverhead())
	for i := 0; i < int(batch.NumCols()) && size < most; i++ {
		size += int64(batch.Column(i).Data().SizeInBytes())
	}
	return min(size, most)
}
