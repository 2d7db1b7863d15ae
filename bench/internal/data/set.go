// Package data generates the benchmark's data sets and checks sorted outputs.
package data

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// alphabet holds 64 characters in byte order, so that numbers spelled with it keep theirs.
const alphabet = "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

// StandardSize is the length of the standard record.
const StandardSize = 96

// A Set describes a data set, which can be written as records or as lines.
type Set struct {
	Keys Keys
	N    int
	Size int  // a record or line shorter than this is padded to it
	Text bool // pad with program text, which compresses as real payloads do
}

// Standard reports whether s is the standard workload, which each contender
// generates as it goes: key Random(i), then i, both big-endian, then zeros.
func (s Set) Standard() bool { return s.Keys == Uniform && s.Size == StandardSize && !s.Text }

// FromGoTree reports whether s is made from the Go source tree, and so changes with Go's version.
func (s Set) FromGoTree() bool { return s.Text || s.Keys == GoSource || s.Keys == Paths }

// WriteRecords writes s as framed records (see AppendRecord) and returns how many.
//
// A value starts with an 8-byte big-endian stamp: the record's number in the low
// half and, for text keys, the key's rank in the high half. A reader can thus
// check the order of long keys without comparing them. An 8-byte record is all key.
func (s Set) WriteRecords(w io.Writer) (int, error) {
	all, err := s.Keys.all(s.N)
	if err != nil {
		return 0, err
	}
	pad, err := s.padding(make([]byte, 1<<16))
	if err != nil {
		return 0, err
	}
	var keys [][]byte
	for key := range all {
		keys = append(keys, bytes.Clone(key))
	}
	numeric := s.Keys.Numeric()
	rank := make([]uint64, len(keys))
	if !numeric {
		rank = ranks(keys)
	}

	out := bufio.NewWriterSize(w, 1<<20)
	var value, record []byte
	for i, key := range keys {
		value = value[:0]
		if !numeric || s.Size > len(key) {
			value = binary.BigEndian.AppendUint64(value, rank[i]<<32|uint64(i))
		}
		valueSize := s.Size - len(key)
		if s.Keys == Mixed {
			valueSize = int(Random(uint64(i)) >> 16 % 120)
		}
		value = append(value, pad.pick(Random(uint64(i)), valueSize-len(value))...)
		record = AppendRecord(record[:0], key, value)
		if _, err := out.Write(record); err != nil {
			return 0, err
		}
	}
	return len(keys), out.Flush()
}

// ranks numbers the distinct keys in order, and returns each key's number.
func ranks(keys [][]byte) []uint64 {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return bytes.Compare(keys[a], keys[b]) })
	rank := make([]uint64, len(keys))
	for i := 1; i < len(order); i++ {
		rank[order[i]] = rank[order[i-1]]
		if !bytes.Equal(keys[order[i]], keys[order[i-1]]) {
			rank[order[i]]++
		}
	}
	return rank
}

// WriteLines writes s as lines and returns how many. Size counts the newline.
// Only numeric keys are padded, and equal keys give equal lines.
func (s Set) WriteLines(w io.Writer) (int, error) {
	all, err := s.Keys.all(s.N)
	if err != nil {
		return 0, err
	}
	letters := make([]byte, 1<<20)
	for i := range letters {
		letters[i] = alphabet[Random(uint64(i))%64]
	}
	pad, err := s.padding(letters)
	if err != nil {
		return 0, err
	}

	out := bufio.NewWriterSize(w, 1<<20)
	numeric := s.Keys.Numeric()
	var line []byte
	n := 0
	for key := range all {
		if numeric {
			line = appendSpelled(line[:0], binary.BigEndian.Uint64(key))
			line = append(line, pad.pick(xxhash.Sum64(key), s.Size-1-len(line))...)[:s.Size-1]
		} else {
			line = append(line[:0], key...)
		}
		line = append(line, '\n')
		if _, err := out.Write(line); err != nil {
			return 0, err
		}
		n++
	}
	return n, out.Flush()
}

// appendSpelled appends x as 11 characters, most significant bits first.
func appendSpelled(b []byte, x uint64) []byte {
	for range 11 {
		b = append(b, alphabet[x>>58])
		x <<= 6
	}
	return b
}

// A pool is where padding is cut from.
type pool []byte

// padding returns program text if s asks for it, and plain otherwise.
func (s Set) padding(plain pool) (pool, error) {
	if !s.Text {
		return plain, nil
	}
	text, err := goText(250_000)
	for i, c := range text {
		if c < ' ' || c > '~' {
			text[i] = ' '
		}
	}
	return text, err
}

// pick returns n bytes from a place that r chooses.
func (p pool) pick(r uint64, n int) []byte {
	n = max(n, 0)
	return p[r%uint64(len(p)-n):][:n]
}
