package fold

import (
	"bytes"
	"math"

	"github.com/tungsort/tungsort/internal/record"
)

// Folding one record at a time costs as much as the sort. Where keys order as bytes, a Folder
// has two shortcuts. It copies out a stretch of distinct keys as it is. And it copies out
// records of a fixed layout all at once, and folds them where they lie.

// minShortcut is the fewest records that are worth a shortcut, which ends the output block.
const minShortcut = 32

// worthShortcut reports whether there are enough records that a short output block does no harm.
// The ranges of a merge with the least memory have fewer.
func worthShortcut(s *record.Sorted) bool { return len(s.Pairs) > 4*minShortcut }

// AddBulk is Add with shortcuts. Keys is then not kept up, and Finished may have a fixed layout.
func (f *Folder) AddBulk(s *record.Sorted, size int) (need int, err error) {
	f.shortcuts = f.Order.ByKey
	if f.shortcuts && f.end+f.open == 0 && worthShortcut(s) {
		most := min(size/max(s.Typical, s.Size), len(s.Pairs)-1)
		if f.foldsInPlace(s) {
			if n := groupBoundary(s, f.Order, most); n >= minShortcut {
				return f.foldInPlace(s, n, size)
			}
		} else if n := distinct(s, f.Order, most); n >= minShortcut {
			block := s.Gather(f.buf[:size], n)
			f.layout, f.end, f.count = block.Layout, len(block.Data), block.Count
			s.Skip(block.Count)
			if block.Count > 0 {
				return 0, nil
			}
		}
	}
	return f.Add(s, size, math.MaxInt64)
}

// distinct returns how many of the first records, up to most, have no equal.
func distinct(s *record.Sorted, order *record.Order, most int) (n int) {
	for n < most && !s.SameKey(order, n+1) {
		n++
	}
	return n
}

// groupBoundary returns the largest count, up to most, that does not split a group of equal keys.
func groupBoundary(s *record.Sorted, order *record.Order, most int) int {
	for most > 0 && s.SameKey(order, most) {
		most--
	}
	return most
}

// foldsInPlace reports whether the records suit foldInPlace.
func (f *Folder) foldsInPlace(s *record.Sorted) bool {
	return s.Fixed() && !f.resizes && worthShortcut(s) && s.Size <= record.MaxFixed/4
}

// foldInPlace copies out n records of a fixed layout, and folds each into the one before if
// it has the same key. A result of another length becomes the open entry, and ends the work.
func (f *Folder) foldInPlace(s *record.Sorted, n, size int) (need int, err error) {
	data := s.Gather(f.buf[:size], n).Data
	keyLen, each := s.KeyLen, s.Size
	last := data[:each:each]
	f.layout, f.end, f.count = s.Layout, len(data), 1
	for i := 1; i < n; i++ {
		next := data[i*each:][:each:each]
		if s.Pairs[i].Prefix != s.Pairs[i-1].Prefix || keyLen > 8 && !bytes.Equal(last[:keyLen], next[:keyLen]) {
			last = data[f.count*each:][:each:each]
			copy(last, next)
			f.count++
			continue
		}
		if f.Combine == nil {
			continue
		}
		acc := f.Combine(last[:keyLen:keyLen], last[keyLen:], next[keyLen:])
		if len(acc) != each-keyLen {
			s.Skip(i + 1)
			return f.reopen(s.Record(last), acc)
		}
		copy(last[keyLen:], acc)
		if i%256 == 0 {
			if err := f.Stop(); err != nil {
				return 0, err
			}
		}
	}
	s.Skip(n)
	return 0, nil
}

// reopen makes the last finished record the open entry, with a value of another length.
func (f *Folder) reopen(last record.Record, acc []byte) (need int, err error) {
	f.resizes, f.count, last.Value = true, f.count-1, nil
	f.open = last.Put(f.buf[f.end:])
	need, err = f.setOpenValue(acc)
	if f.count == 0 {
		f.Drop()
	}
	return need, err
}
