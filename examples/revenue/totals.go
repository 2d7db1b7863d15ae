package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

const (
	entryCost  = 48      // an estimate of the heap that a map entry takes
	entrySize  = 16      // an entry in the file: a customer and a sum
	bufferSize = 4 << 10 // for writing or reading the file
	leastRoom  = 1024 * entryCost
)

// totals is a hash table of sums that is charged to a budget. When the manager asks
// for its memory, it moves the sums to a scratch file and starts afresh. One
// goroutine may call it, and any may call Spill.
type totals struct {
	mem *memory.Consumer

	mu      sync.Mutex
	sums    map[int64]int64
	file    scratch.File
	spilled int64 // entries in the file
}

func newTotals(ctx context.Context, task *memory.Task, space scratch.Space) (*totals, error) {
	file, err := space.Create()
	if err != nil {
		return nil, err
	}
	t := &totals{sums: map[int64]int64{}, file: file}
	t.mem, err = task.NewConsumer(ctx, memory.ConsumerOptions{
		Name: "totals", Reserve: bufferSize + leastRoom, Spiller: t,
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// Spill may not acquire, so its buffer is paid for now.
	if err := t.mem.Acquire(ctx, bufferSize); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// Add adds cents to a customer's sum.
func (t *totals) Add(ctx context.Context, customer, cents int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, ok := t.sums[customer]; !ok {
		t.mu.Unlock() // Acquire may call Spill.
		err := t.mem.Acquire(ctx, entryCost)
		t.mu.Lock()
		if err != nil {
			return err
		}
	}
	t.sums[customer] += cents
	return nil
}

// Spill implements memory.Spiller. It must not add to a sorter on the same budget,
// since that acquires memory.
func (t *totals) Spill(context.Context, int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := bufio.NewWriterSize(t.file, bufferSize)
	var entry [entrySize]byte
	for customer, cents := range t.sums {
		binary.LittleEndian.PutUint64(entry[:], uint64(customer))
		binary.LittleEndian.PutUint64(entry[8:], uint64(cents))
		if _, err := w.Write(entry[:]); err != nil {
			return err
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	t.spilled += int64(len(t.sums))
	t.mem.Release(int64(len(t.sums)) * entryCost)
	t.sums = map[int64]int64{}
	return nil
}

// Drain ends the input and emits the sums in no order. A customer has one for each
// spill that it was in.
func (t *totals) Drain(emit func(customer, cents int64) error) error {
	// Take the sums out of Spill's reach, so that emit runs without the lock.
	t.mu.Lock()
	sums, spilled := t.sums, t.spilled
	t.sums = nil
	t.mu.Unlock()
	if err := t.mem.Err(); err != nil { // A spill failed, perhaps on another goroutine.
		return err
	}

	for customer, cents := range sums {
		if err := emit(customer, cents); err != nil {
			return err
		}
	}
	t.mem.Release(int64(len(sums)) * entryCost)

	r := bufio.NewReaderSize(io.NewSectionReader(t.file, 0, spilled*entrySize), bufferSize)
	var entry [entrySize]byte
	for range spilled {
		if _, err := io.ReadFull(r, entry[:]); err != nil {
			return err
		}
		customer, cents := binary.LittleEndian.Uint64(entry[:]), binary.LittleEndian.Uint64(entry[8:])
		if err := emit(int64(customer), int64(cents)); err != nil {
			return err
		}
	}
	return nil
}

// Close closes the consumer first, which waits for a Spill that uses the file.
func (t *totals) Close() error { return errors.Join(t.mem.Close(), t.file.Close()) }
