package tungsort

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
)

// usualHeld is what a merge reserves for until a larger record comes.
const usualHeld = 64 << 10

// A heldRecord is a merge's copy of a key and a value, which lie side by side in one page. It
// holds all of the merge's part of the budget.
type heldRecord struct {
	bytes          []byte // of the page, up to the most that a record may have
	keyEnd, length int
	most           int

	ctx      context.Context
	name     string
	page     *memory.Page
	consumer *memory.Consumer
	heap     int64 // what is charged beside the page
}

// newHeldRecord joins a task, and charges it so much heap beside the page.
func newHeldRecord(ctx context.Context, task *memory.Task, opts Options, heap int64) (*heldRecord, error) {
	size := page.Round(cmp.Or(opts.MaxRecordSize, usualHeld))
	consumer, err := task.NewConsumer(ctx, memory.ConsumerOptions{Name: opts.Name, Reserve: heap + int64(size)})
	if err != nil {
		return nil, err
	}
	h := &heldRecord{ctx: ctx, name: opts.Name, most: cmp.Or(opts.MaxRecordSize, extsorter.MaxRecordSize), consumer: consumer, heap: heap}
	if err = consumer.Acquire(ctx, heap); err == nil {
		h.page, err = consumer.AllocatePage(ctx, size)
	}
	if err != nil {
		return nil, errors.Join(err, consumer.Close())
	}
	h.bytes = h.page.Bytes()[:min(size, h.most)]
	return h, nil
}

func (h *heldRecord) key() []byte   { return h.bytes[:h.keyEnd:h.keyEnd] }
func (h *heldRecord) value() []byte { return h.bytes[h.keyEnd:h.length:h.length] }

// accumulator returns the value with room after it, so that a fold can append in place.
func (h *heldRecord) accumulator() []byte { return h.bytes[h.keyEnd:h.length] }

// setKey replaces the record with a key that has no value yet.
func (h *heldRecord) setKey(key []byte) error {
	if len(key) > len(h.bytes) {
		return h.grow(key, nil)
	}
	h.keyEnd = copy(h.bytes, key)
	h.length = h.keyEnd
	return nil
}

// setValue replaces the value with one that may overlap it.
func (h *heldRecord) setValue(value []byte) error {
	if len(value) > len(h.bytes)-h.keyEnd {
		return h.grow(h.key(), value)
	}
	h.length = h.keyEnd + copy(h.bytes[h.keyEnd:], value)
	return nil
}

// grow replaces the record with one that needs a larger page. The key and the value may lie in
// the old page, so that is freed last.
func (h *heldRecord) grow(key, value []byte) error {
	length := len(key) + len(value)
	if length > h.most {
		return fmt.Errorf("%s: %w: it has %d bytes, and the most is %d; see MaxRecordSize", h.name, ErrRecordTooLarge, length, h.most)
	}
	size := page.Round(min(length+length/4, h.most)) // so that a growing fold seldom moves
	err := h.consumer.SetReserve(h.ctx, h.heap+int64(len(h.page.Bytes())+size))
	if errors.Is(err, ErrOutOfMemory) {
		return fmt.Errorf("%s: %w: it has %d bytes, which the budget cannot cover: %w", h.name, ErrRecordTooLarge, length, err)
	} else if err != nil {
		return err
	}
	larger, err := h.consumer.AllocatePage(h.ctx, size)
	if err != nil {
		return err
	}
	h.bytes, h.keyEnd, h.length = larger.Bytes()[:min(size, h.most)], len(key), length
	copy(h.bytes, key)
	copy(h.bytes[len(key):], value)
	h.page.Free()
	h.page = larger
	return h.consumer.SetReserve(h.ctx, h.heap+int64(size))
}

func (h *heldRecord) close() error {
	h.bytes, h.keyEnd, h.length = nil, 0, 0
	return h.consumer.Close()
}
