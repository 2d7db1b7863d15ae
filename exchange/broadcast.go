package exchange

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/row"
)

// ErrBroadcastTooLarge is matched by the error for a broadcast that the budget
// cannot hold. That error matches [memory.ErrOutOfMemory] too.
var ErrBroadcastTooLarge = errors.New("broadcast is too large for the budget")

const (
	leastChunk = 64 << 10
	lengthSize = 4
)

// A broadcast is rows in pages that never spill, each row behind its length.
type broadcast struct {
	chunks [][]byte
	size   int64
}

// collect reads the input's partitions, in order, into a broadcast.
func (e *Exchange) collect(ctx context.Context) (_ *broadcast, err error) {
	if e.held, err = e.task.NewConsumer(ctx, memory.ConsumerOptions{Name: "broadcast"}); err != nil {
		return nil, err
	}
	b := new(broadcast)
	for p := range e.in.partitions() {
		err := e.in.each(ctx, e.task, p, func(r row.Row) error {
			if err := e.opts.checkSize(r); err != nil {
				return err
			}
			return b.add(ctx, e.held, r.Data())
		})
		if errors.Is(err, memory.ErrOutOfMemory) {
			err = fmt.Errorf("%w, after %d bytes: %w", ErrBroadcastTooLarge, b.size, err)
		}
		if err != nil {
			return nil, fmt.Errorf("exchange: input partition %d: %w", p, err)
		}
	}
	return b, nil
}

func (b *broadcast) add(ctx context.Context, mem *memory.Consumer, data []byte) error {
	size, last := lengthSize+len(data), len(b.chunks)-1
	if last < 0 || size > cap(b.chunks[last])-len(b.chunks[last]) {
		// Pages grow with the whole: they stay few, and the last one wastes little.
		p, err := mem.AllocatePage(ctx, max(size, leastChunk, int(min(b.size/16, 64<<20))))
		if err != nil {
			return err
		}
		b.chunks, last = append(b.chunks, p.Bytes()[:0]), last+1
	}
	b.chunks[last] = append(binary.LittleEndian.AppendUint32(b.chunks[last], uint32(len(data))), data...)
	b.size += int64(size)
	return nil
}

func (b *broadcast) open(ctx context.Context, _ *memory.Task, _ int) (source, error) {
	return &broadcastReader{ctx: ctx, chunks: b.chunks}, nil
}

type broadcastReader struct {
	ctx    context.Context
	unread []byte
	chunks [][]byte
}

func (r *broadcastReader) next() (data []byte, ok bool, err error) {
	if len(r.unread) == 0 {
		if len(r.chunks) == 0 {
			return nil, false, nil
		}
		if err := r.ctx.Err(); err != nil {
			return nil, false, err
		}
		r.unread, r.chunks = r.chunks[0], r.chunks[1:]
	}
	end := lengthSize + int(binary.LittleEndian.Uint32(r.unread))
	data, r.unread = r.unread[lengthSize:end], r.unread[end:]
	return data, true, nil
}

func (r *broadcastReader) Close() error { return nil }
