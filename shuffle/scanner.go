package shuffle

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
)

const (
	defaultBufferSize = 256 << 10
	// windowSize holds a codec's block after part of a record. A longer record
	// makes the window grow.
	windowSize   = 64 << 10
	headerBuffer = 4 << 10
	cursorMemory = 32
)

// A scanner verifies one block after another, and cuts them into records.
type scanner struct {
	ctx      context.Context
	spec     *Spec
	source   BlockSource
	checksum Checksum
	mem      *memory.Consumer

	cursors []blockCursor // one for each map
	turn    int           // the next of them to look at in this partition
	end     int           // the partition to stop at
	id      BlockID       // of the current block
	block   Block         // its Data is nil once it is closed
	opened  int64

	buffer   []byte // for stored bytes
	whole    bytes.Reader
	streamed *bufio.Reader
	decoder  *codec.Decoder
	window   *memory.Page // for decoded bytes
	rest     []byte       // those that are not yet returned
	more     bool         // the decoder may have more of the block
	err      error
}

func (s *scanner) equip(task *memory.Task, bufferSize int) (err error) {
	heap := s.spec.Codec.DecoderMemory() + headerBuffer + int64(len(s.cursors))*cursorMemory
	s.mem, err = task.NewConsumer(s.ctx, memory.ConsumerOptions{
		Name: "shuffle reader", Reserve: heap + int64(page.Round(bufferSize)) + windowSize,
	})
	if err != nil {
		return err
	}
	buffer, noBuffer := s.mem.AllocatePage(s.ctx, bufferSize)
	window, noWindow := s.mem.AllocatePage(s.ctx, windowSize)
	decoder, noDecoder := codec.NewDecoder(s.spec.Codec)
	if err := cmp.Or(noBuffer, noWindow, noDecoder, s.mem.Acquire(s.ctx, heap)); err != nil {
		return errors.Join(err, s.mem.Close())
	}
	s.buffer, s.window, s.decoder = buffer.Bytes()[:bufferSize], window, decoder
	s.streamed = bufio.NewReaderSize(nil, headerBuffer)
	return nil
}

// next returns the next record, or false at the end or after an error.
func (s *scanner) next() (key, value []byte, ok bool) {
	if s.spec.Form == Framed {
		if len(s.rest) == 0 && !s.refill(1) {
			return nil, nil, false
		}
		value, s.rest = s.rest[:len(s.rest):len(s.rest)], nil
		return nil, value, true
	}
	if len(s.rest) < lengthSize && !s.refill(lengthSize) {
		return nil, nil, false
	}
	size := binary.BigEndian.Uint32(s.rest)
	if size > math.MaxInt32 {
		return nil, nil, s.fail(corrupt("a row has the length %d", int32(size)))
	}
	end := lengthSize + int(size)
	if len(s.rest) < end && !s.refill(end) {
		return nil, nil, false
	}
	value, s.rest = s.rest[lengthSize:end:end], s.rest[end:]
	if s.spec.Form == Rows {
		return nil, value, true
	}
	if size < lengthSize || binary.BigEndian.Uint32(value) > size-lengthSize {
		return nil, nil, s.fail(corrupt("a row of %d bytes does not hold a pair", size))
	}
	split := lengthSize + int(binary.BigEndian.Uint32(value))
	return value[lengthSize:split:split], value[split:], true
}

// refill makes rest hold n bytes. It moves to another block only between records.
func (s *scanner) refill(n int) bool {
	for len(s.rest) < n {
		var err error
		switch {
		case s.ctx.Err() != nil:
			err = s.ctx.Err()
		case s.more:
			err = s.decode(n)
		case len(s.rest) > 0:
			err = corrupt("the block ends within a record")
		default:
			if err = s.closeBlock(); err == nil {
				if !s.advance() {
					return false
				}
				err = s.openBlock()
			}
		}
		if err != nil {
			return s.fail(err)
		}
	}
	return true
}

// fail blames the block for an error, unless the fault is the reader's own.
func (s *scanner) fail(err error) bool {
	if s.ctx.Err() == nil && !errors.Is(err, memory.ErrOutOfMemory) && !errors.Is(err, memory.ErrClosed) {
		err = blockError(s.id, err)
	}
	s.err = err
	return false
}

// decode adds some bytes to rest, on the way to n. The window grows only as bytes
// arrive, so that a damaged length cannot claim memory.
func (s *scanner) decode(n int) error {
	window := s.window.Bytes()
	if len(s.rest) == len(window) {
		larger, err := s.mem.AllocatePage(s.ctx, min(2*len(window), n))
		if err != nil {
			return err
		}
		defer s.window.Free()
		s.window, window = larger, larger.Bytes()
	}
	if len(s.rest) > 0 && &s.rest[0] != &window[0] {
		copy(window, s.rest)
	}
	read, err := s.decoder.Read(window[len(s.rest):])
	if s.rest = window[:len(s.rest)+read]; err == io.EOF { //nolint:errorlint // Only a bare io.EOF is a clean end.
		s.more, err = false, nil
	}
	return err
}

// advance finds the next block that is not empty.
func (s *scanner) advance() bool {
	for s.id.Partition < s.end {
		for ; s.turn < len(s.cursors); s.turn++ {
			if c := &s.cursors[s.turn]; c.partition == s.id.Partition {
				s.id.Map, s.id.Attempt = c.status.Map, c.status.Attempt
				return true
			}
		}
		s.turn, s.id.Partition = 0, s.end
		for i := range s.cursors {
			s.id.Partition = min(s.id.Partition, s.cursors[i].partition)
		}
	}
	return false
}

// openBlock opens and verifies the block that advance found.
func (s *scanner) openBlock() error {
	c := &s.cursors[s.turn]
	size := c.size
	c.next()
	block, err := s.source.OpenBlock(s.ctx, s.id)
	if err != nil {
		return err
	}
	if s.block = block; block.Size != size {
		return corrupt("the block has %d bytes, and its map wrote %d", block.Size, size)
	}
	s.opened += size
	fits := size <= int64(len(s.buffer))
	if fits || s.checksum != NoChecksum {
		if err := s.verify(); err != nil {
			return err
		}
	}
	switch {
	case !fits:
		s.streamed.Reset(&blockReader{block})
		s.decoder.Reset(s.streamed)
	case s.spec.Codec == codec.None:
		s.rest = s.buffer[:size]
		return nil
	default:
		s.whole.Reset(s.buffer[:size])
		s.decoder.Reset(&s.whole)
	}
	s.more = true
	return nil
}

// verify reads the whole block through the buffer.
func (s *scanner) verify() error {
	sum := s.checksum.empty()
	for in := (blockReader{s.block}); in.Size > 0; {
		n, err := in.Read(s.buffer)
		if err = cmp.Or(err, s.ctx.Err()); err != nil {
			return err
		}
		sum = s.checksum.update(sum, s.buffer[:n])
	}
	if s.checksum != NoChecksum && sum != s.block.Sum {
		return corrupt("the block's %v is %08x, and its map wrote %08x", s.checksum, sum, s.block.Sum)
	}
	return nil
}

func (s *scanner) closeBlock() error {
	data := s.block.Data
	if s.block.Data = nil; data == nil {
		return nil
	}
	return data.Close()
}

func (s *scanner) close() error {
	s.buffer, s.rest, s.decoder, s.cursors = nil, nil, nil, nil
	return errors.Join(s.closeBlock(), s.mem.Close())
}

// A blockReader reads what is left of a block, and takes an early end for damage.
type blockReader struct{ Block }

func (r *blockReader) Read(p []byte) (int, error) {
	if r.Size == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.Size)]
	n, err := r.Data.ReadAt(p, r.Offset)
	r.Offset, r.Size = r.Offset+int64(n), r.Size-int64(n)
	switch {
	case n == len(p):
		return n, nil
	case err == nil || errors.Is(err, io.EOF):
		return n, corrupt("the block lacks its last %d bytes", r.Size)
	}
	return n, err
}
