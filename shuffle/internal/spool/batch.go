package spool

import (
	"encoding/binary"

	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/arena"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
)

// A batch holds records in memory, and gives them back by partition.
type batch interface {
	// add takes as many of the staged records as there is room for.
	add(st staged) (rest staged)
	// grow makes more room for the first staged record from idle memory. If it
	// cannot, short is the bytes that it lacks, or 0 if the batch is full.
	grow(st staged) (grown bool, short int64, err error)
	// open returns a source of all the records. The batch takes no more.
	open() source
	free()
}

// staged is a list of records, each behind its length, and their partitions.
type staged struct {
	records    []byte
	partitions []uint64
}

// first returns the first record, without its length.
func (st staged) first() []byte {
	return st.records[arena.Header:][:binary.BigEndian.Uint32(st.records)]
}

// A sortedBatch keeps records in order of arrival, and sorts packed pointers.
type sortedBatch struct {
	arena    arena.Arena
	pointers *insorter.ShuffleInMemorySorter
	quota    int64
	expected int64 // the memory that a record is likely to take, or 0
}

// pointerMemory is what a record takes in a ShuffleInMemorySorter.
const pointerMemory = 16

func newSortedBatch(mem *memory.Consumer, quota, recordSize int64) *sortedBatch {
	b := &sortedBatch{arena: arena.New(mem, recordSize > 0), pointers: insorter.NewShuffleInMemorySorter(mem), quota: quota}
	if recordSize > 0 {
		b.expected = recordSize + pointerMemory
	}
	return b
}

func (b *sortedBatch) add(st staged) staged {
	most := min(len(st.partitions), b.pointers.Cap()-b.pointers.Len())
	room, count, size := b.arena.Room(), 0, 0
	base, _ := pointer.Pack(0, b.arena.Next()) // an arena's addresses fit while it has room
	for ; count < most; count++ {
		end := size + arena.Header + int(binary.BigEndian.Uint32(st.records[size:]))
		if end > room {
			break
		}
		high, _ := pointer.Pack(int(st.partitions[count]), 0) // the writer has checked the range
		b.pointers.Insert(high | (base + pointer.Packed(size)))
		size = end
	}
	_, dst := b.arena.Take(size)
	copy(dst, st.records)
	return staged{st.records[size:], st.partitions[count:]}
}

func (b *sortedBatch) grow(st staged) (bool, int64, error) {
	count := b.pointers.Len()
	if count < b.pointers.Cap() {
		left := b.quota - b.arena.Held() - int64(b.pointers.Cap())*pointerMemory
		return growArena(&b.arena, arena.Header+len(st.first()), left)
	}
	slots := arena.Slots(count, b.arena.Used()/int64(max(count, 1))+pointerMemory, b.quota)
	if count == 0 && b.expected > 0 {
		slots = arena.Fit(b.expected, b.quota)
	}
	if slots == 0 {
		return false, 0, nil
	}
	grown, err := b.pointers.Grow(slots)
	return grown, int64(slots) * pointerMemory, err
}

func growArena(a *arena.Arena, need int, quota int64) (bool, int64, error) {
	size := a.PageSize(need, quota)
	if size == 0 {
		return false, 0, nil
	}
	grown, err := a.Grow(size)
	return grown, int64(size), err
}

func (b *sortedBatch) open() source {
	size := b.arena.Used() / int64(max(b.pointers.Len(), 1))
	return &sortedSource{arena: &b.arena, words: b.pointers.Sort(), span: prefetch.Span(int(size) - 1)}
}

func (b *sortedBatch) free() {
	b.arena.Free()
	b.pointers.Free()
}

type sortedSource struct {
	arena *arena.Arena
	words []uint64
	next  int
	span  int // to prefetch for each record
}

func (s *sortedSource) partition() int {
	if s.next == len(s.words) {
		return ended
	}
	return pointer.Packed(s.words[s.next]).Partition()
}

func (s *sortedSource) emit(sink *Sink) error {
	partition, i := s.partition(), s.next
	for ; i < len(s.words) && pointer.Packed(s.words[i]).Partition() == partition; i++ {
		if ahead := i + prefetch.Ahead; ahead < len(s.words) {
			prefetch.Range(&s.arena.At(pointer.Packed(s.words[ahead]).Address())[0], s.span)
		}
		record := s.arena.Record(pointer.Packed(s.words[i]).Address())[arena.Header:]
		if at := len(sink.buf); sink.encoder == nil && at+len(record) <= cap(sink.buf) {
			sink.buf = sink.buf[:at+len(record)]
			copy(sink.buf[at:], record)
		} else {
			sink.Encode(record)
		}
	}
	s.next = i
	return nil
}
