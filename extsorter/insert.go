package extsorter

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/arena"
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

var errPrefix = errors.New("sorter: a prefix was given, but Order.By is ByKey")

// A stage collects records, laid out as in an arena, until they are worth taking
// the lock for. It stays in the cache, so the second copy is cheap.
type stage struct {
	page     *memory.Page
	records  []byte // its capacity is 0 while the sorter takes none
	prefixes []uint64
}

func newStage(p *memory.Page) stage {
	st := stage{page: p}
	st.open()
	return st
}

// open empties the stage. Its last quarter is for the prefixes.
func (st *stage) open() {
	split := len(st.page.Bytes()) / 4 * 3
	st.records, st.prefixes = st.page.Bytes()[:0:split], st.page.Longs()[split/8:][:0]
}

func (st *stage) shut() { st.records = nil }

// Insert adds a record. The prefix is compared before the key; with the order
// ByKey, which takes it from the key, it must be 0.
//
// A record beyond MaxRecordSize is refused with [ErrRecordTooLarge], and the sorter
// stays usable. Other errors may surface some records after their cause.
func (s *UnsafeExternalSorter) Insert(prefix uint64, key, value []byte) error {
	if s.opts.Order.By == insorter.ByKey {
		if prefix != 0 {
			return errPrefix
		}
		prefix = keys.Prefix(key)
	}
	st, size := &s.stage, len(key)+len(value)
	start, count := len(st.records), len(st.prefixes)
	end := start + arena.Header + record.PayloadHeader + size
	if end > cap(st.records) || count == cap(st.prefixes) || size > s.opts.MaxRecordSize {
		return s.insertLocked(prefix, key, value, false)
	}
	st.records, st.prefixes = st.records[:end], st.prefixes[:count+1]
	st.prefixes[count] = prefix
	record.Put(st.records[start:], key, value, false)
	return nil
}

// InsertNull is Insert for a record whose prefix is null. The order must say where
// nulls go.
func (s *UnsafeExternalSorter) InsertNull(key, value []byte) error {
	if s.opts.Order.Nulls == insorter.NoNulls {
		return errors.New("sorter: InsertNull needs Order.Nulls to be NullsFirst or NullsLast")
	}
	return s.insertLocked(0, key, value, true)
}

// insertLocked empties the stage, and adds a record after those that were in it.
func (s *UnsafeExternalSorter) insertLocked(prefix uint64, key, value []byte, null bool) error {
	switch size := len(key) + len(value); {
	case s.stuck != nil:
		return s.stuck
	case s.iterator != nil:
		return errSorted
	case size > s.opts.MaxRecordSize:
		return fmt.Errorf("%w: it has %d bytes, and MaxRecordSize is %d", ErrRecordTooLarge, size, s.opts.MaxRecordSize)
	}
	return s.do(func() error {
		if err := s.flush(); err != nil {
			return err
		}
		s.stats.Records++
		return s.add(record.Record{Prefix: prefix, Key: key, Value: value, Null: null})
	})
}

// flush moves the stage's records to the batch.
func (s *UnsafeExternalSorter) flush() error {
	records, prefixes := s.stage.records, s.stage.prefixes
	s.stage.records, s.stage.prefixes = records[:0], prefixes[:0]
	s.stats.Records += int64(len(prefixes))
	for len(prefixes) > 0 {
		if b := s.filler.batch; b != nil && s.opts.SpillAfter == 0 {
			count, size := b.AddMany(records, prefixes)
			if records, prefixes = records[size:], prefixes[count:]; len(prefixes) == 0 {
				break
			}
		}
		end := arena.Header + int(binary.BigEndian.Uint32(records))
		payload := record.Payload(records[arena.Header:end])
		if err := s.add(record.Record{Prefix: prefixes[0], Key: payload.Key(), Value: payload.Value()}); err != nil {
			return err
		}
		records, prefixes = records[end:], prefixes[1:]
	}
	return nil
}
