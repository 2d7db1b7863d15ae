package extsorter

import (
	"bytes"
	"sync/atomic"

	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/record"
)

// With a Limit of N, a sorter keeps a bound: the least Nth key that any batch or trim has seen.
// Writers drop the records beyond it before they copy them. Each batch is cut back to N records,
// and the planner has all the runs together trimmed to N when they have grown enough.

// A top is the bound that all the writers share. Any goroutine may call it.
type top struct {
	order *record.Order
	bound atomic.Pointer[bound]
}

// A bound is a key that never changes, with what makes it quick to compare.
type bound struct {
	record.Record
	// A prefix xor flip is its rank, and rank is the bound's own.
	flip, rank uint64
}

// maxBoundKey is the length of the longest key that serves as a bound.
const maxBoundKey = 16 << 10

// boundOf returns a copy of a record's prefix and key, or nil if the key is too long.
func boundOf(r record.Record) *record.Record {
	if len(r.Key) > maxBoundKey {
		return nil
	}
	return &record.Record{Prefix: r.Prefix, Key: bytes.Clone(r.Key)}
}

// tighten offers a record as the bound, unless it is nil. It runs within withCallbacks.
func (t *top) tighten(r *record.Record) {
	if r == nil {
		return
	}
	if r = boundOf(*r); r == nil {
		return
	}
	next := &bound{Record: *r, flip: t.order.Rank(0), rank: t.order.Rank(r.Prefix)}
	for {
		old := t.bound.Load()
		if old != nil && t.order.CompareRecords(r, &old.Record) >= 0 || t.bound.CompareAndSwap(old, next) {
			return
		}
	}
}

// Wants reports whether a record that Add is given with this key could be in the output. It is
// false only if the Limit has ruled the key out, and then it is false for every later key in the
// order too. So a scan can skip making a value, or skip a whole block by its first key.
func (w *Writer) Wants(key []byte) bool {
	b := w.s.top.bound.Load()
	if b == nil {
		return true
	}
	if w.byKey && len(key) >= 8 {
		if rank := keys.Prefix(key) ^ b.flip; rank != b.rank {
			return rank < b.rank
		}
	}
	return w.wants(w.s.prefixOf(key), key)
}

// rulesOut reports whether a record can be dropped. One that may be too large is left to be refused.
func (w *Writer) rulesOut(prefix uint64, key, value []byte) bool {
	return len(key)+len(value) <= w.s.reservation.widest() && !w.wants(prefix, key)
}

func (w *Writer) wants(prefix uint64, key []byte) (wanted bool) {
	s := w.s
	b := s.top.bound.Load()
	switch {
	case b == nil:
		return true
	case prefix != b.Prefix:
		return prefix^b.flip < b.rank
	case w.byKey:
		c := bytes.Compare(key, b.Key)
		return c == 0 || c < 0 != s.order.Descending
	}
	w.single = record.Record{Prefix: prefix, Key: key}
	_ = s.withCallbacks(func() error {
		wanted = s.order.CompareRecords(&w.single, &b.Record) <= 0
		return nil
	})
	return wanted
}

// skip counts a record that is beyond the bound. Now and then it looks whether the sorter has failed.
func (w *Writer) skip() error {
	const checkEvery = 1 << 12
	if w.added%checkEvery == 0 || w.room.Load() == 0 {
		if err := w.refusal(); err != nil {
			return err
		}
		if err := w.do(func() error { return nil }); err != nil {
			return err
		}
	}
	w.flushed++
	w.count()
	return nil
}
