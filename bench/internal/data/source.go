package data

import "encoding/binary"

// FrameSize is the length of the header that AppendRecord puts before a record.
const FrameSize = 8

// AppendRecord appends a framed record: the lengths of the key and of the value,
// each 4 bytes and little-endian, then the key and the value.
func AppendRecord(b, key, value []byte) []byte {
	b = binary.LittleEndian.AppendUint32(b, uint32(len(key)))
	b = binary.LittleEndian.AppendUint32(b, uint32(len(value)))
	return append(append(b, key...), value...)
}

// CutRecord splits off the framed record that starts b.
func CutRecord(b []byte) (key, value, rest []byte) {
	keyEnd := FrameSize + int(binary.LittleEndian.Uint32(b))
	end := keyEnd + int(binary.LittleEndian.Uint32(b[4:]))
	return b[FrameSize:keyEnd], b[keyEnd:end], b[end:]
}

// A Source hands out a data set's records in input order. It generates the standard
// workload, unless it has framed records or a table.
type Source struct {
	standard bool
	framed   []byte // those that are still to come
	table    Table
	next     uint64 // the number of the next standard record or row
	record   [StandardSize]byte
	_        [64]byte // keeps the sources of two writers off one cache line
}

// NewSource reads what Set.WriteRecords wrote. Given nil, it generates the standard workload.
func NewSource(framed []byte) *Source { return &Source{framed: framed, standard: framed == nil} }

// A Part is the next N records of a source.
type Part struct {
	*Source
	N int
}

// Divide returns the next n records as so many equal parts, each with a source of its own.
func (s *Source) Divide(n, parts int) []Part {
	all, rest := make([]Part, parts), *s
	for i := range all {
		if i > 0 {
			rest.skip(all[i-1].N)
		}
		start := rest
		all[i] = Part{&start, n*(i+1)/parts - n*i/parts}
	}
	return all
}

func (s *Source) skip(n int) {
	s.next += uint64(n)
	for ; s.framed != nil && n > 0; n-- {
		_, _, s.framed = CutRecord(s.framed)
	}
}

// Next returns a record that lasts until the next call. The caller keeps count.
func (s *Source) Next() (key, value []byte) {
	switch {
	case s.standard:
		binary.BigEndian.PutUint64(s.record[:], Random(s.next))
		binary.BigEndian.PutUint64(s.record[8:], s.next)
		key, value = s.record[:8], s.record[8:]
	case s.framed != nil:
		key, value, s.framed = CutRecord(s.framed)
	default:
		key, value = s.table.Key(int(s.next)), s.table.Value(int(s.next))
	}
	s.next++
	return key, value
}
