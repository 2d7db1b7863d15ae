// Package fold makes one record of those with equal keys, as a merge hands them over.
package fold

import (
	"github.com/tungsort/tungsort/internal/record"
)

// A Folder makes one entry of each stretch of records with equal keys. It fills a buffer
// with finished entries, and after them keeps the open one, which later records may still
// be folded into. That one is a copy, so it outlasts the merge that it came from.
type Folder struct {
	Order *record.Order
	// Combine is the caller's function. If it is nil, the first record of a key stays.
	Combine func(key, acc, value []byte) []byte
	// MaxSize is the most that a key and a result may have together.
	MaxSize int
	Stop    func() error
	// NoGrowth says that the buffer is as large as it can be made. The next call of Combine
	// then gets whatever room there is, even if that is too little to append the value.
	NoGrowth bool

	buf        []byte
	end, count int // of the finished entries
	open       int // the size of the open entry, or 0
	keys       int64
	overflowed bool // buf is on the heap
	growing    bool // the last call of Combine made the open entry longer

	// These are for AddBulk: see shortcuts.go.
	shortcuts bool
	resizes   bool          // Combine has changed the length of a value
	layout    record.Layout // of the finished records
}

// SetBuffer moves the folder to a buffer that has room for what it holds.
func (f *Folder) SetBuffer(buf []byte) {
	copy(buf, f.buf[:f.end+f.open])
	f.buf, f.overflowed = buf, false
}

// Buffer returns what the folder works in.
func (f *Folder) Buffer() []byte { return f.buf }

// Last returns the last record that Add has begun. There must have been one since Drop.
func (f *Folder) Last() record.Record {
	if f.open > 0 {
		return record.Entry(f.buf[f.end:]).Record()
	}
	_, last := f.Finished().Split(f.count - 1)
	return last.At(0)
}

// Overflowed reports whether a result has outgrown the buffer, and lies on the heap.
func (f *Folder) Overflowed() bool { return f.overflowed }

// Growing reports whether the open entry has been getting longer.
func (f *Folder) Growing() bool { return f.growing }

// Keys returns how many different keys Add has seen.
func (f *Folder) Keys() int64 { return f.keys }

// Holding reports whether there is an open entry.
func (f *Folder) Holding() bool { return f.open > 0 }

// continues reports whether a record has the key of the open entry.
func (f *Folder) continues(r *record.Record) bool {
	if f.open == 0 {
		return false
	}
	open := record.Entry(f.buf[f.end:])
	if open.Prefix() != r.Prefix {
		return false
	}
	held := open.Record()
	return f.Order.CompareRecords(&held, r) == 0
}

// Add folds the records in, until about size bytes are finished or the most keys have been
// seen whole. If it stops for lack of room, need is what the open entry needs by itself. The
// caller then takes the finished entries, and calls Drop and SetBuffer. Until then, the
// buffer may be a copy on the heap.
func (f *Folder) Add(s *record.Sorted, size int, most int64) (need int, err error) {
	i := 0
	defer func() { s.Skip(i) }()
	for ; i < len(s.Pairs) && f.end < size && need == 0 && err == nil; i++ {
		s.Prefetch(i)
		r := s.At(i)
		if !f.continues(&r) {
			f.Close()
			if f.keys == most || f.end+record.Header+r.Size() > len(f.buf) {
				return 0, nil
			}
			if f.shortcuts && f.count > 0 && (f.foldsInPlace(s) || i == minShortcut && f.count >= minShortcut && worthShortcut(s)) {
				return 0, nil // the next call may take a shortcut
			}
			f.open, f.growing = r.Put(f.buf[f.end:]), false
			f.keys++
			continue
		}
		if f.Combine != nil {
			want := f.roomToAppend(r.Value)
			switch {
			case f.end+want <= len(f.buf):
			case f.end > 0:
				return 0, nil // the finished entries make way first
			case !f.NoGrowth:
				return want, nil
			}
			need, err = f.combine(r.Value)
		}
		if i%256 == 255 && err == nil {
			err = f.Stop()
		}
	}
	return need, err
}

// roomToAppend returns the size of the open entry if Combine appends a value to it. One that has
// not been growing is taken to stay within MaxSize.
func (f *Folder) roomToAppend(value []byte) int {
	if f.growing {
		return f.open + len(value)
	}
	return min(f.open+len(value), record.Header+f.MaxSize)
}

func (f *Folder) combine(value []byte) (need int, err error) {
	f.NoGrowth = false
	e := record.Entry(f.buf[f.end:])
	return f.setOpenValue(f.Combine(e.Key(), e[record.Header+e.KeyLen():f.open:len(e)], value))
}

// setOpenValue gives the open entry a new value. If that does not fit, the buffer moves to the
// heap, and need is the size of the entry.
func (f *Folder) setOpenValue(acc []byte) (need int, err error) {
	e := record.Entry(f.buf[f.end:])
	start := record.Header + e.KeyLen()
	size := start + len(acc)
	if size-record.Header > f.MaxSize {
		return 0, record.FoldTooLarge(size-record.Header, f.MaxSize)
	}
	if size > len(e) {
		f.buf = append(f.buf[:f.end+start:f.end+start], acc...)
		e, need, f.overflowed = f.buf[f.end:], size, true
	} else {
		copy(e[start:], acc)
	}
	e.SetSize(size)
	f.open, f.growing = size, size > f.open
	return need, nil
}

// Close finishes the open entry, if there is one.
func (f *Folder) Close() {
	if f.open > 0 {
		f.end, f.count, f.open = f.end+f.open, f.count+1, 0
	}
}

// Finished returns the finished records, which last until Drop.
func (f *Folder) Finished() record.Block {
	if f.layout.Fixed() {
		return record.Block{Layout: f.layout, Data: f.buf[:f.count*f.layout.Size], Count: f.count}
	}
	return record.Block{Data: f.buf[:f.end], Count: f.count}
}

// Drop forgets the finished entries, and moves the open one to the front.
func (f *Folder) Drop() {
	if f.end > 0 {
		copy(f.buf, f.buf[f.end:f.end+f.open])
		f.end, f.count, f.layout = 0, 0, record.Layout{}
	}
}
