package data

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// A Table holds records with numeric keys in two columns, so that a scan of the keys touches no value.
type Table struct {
	keys, values []byte
	valueSize    int
}

// WriteColumns writes all the keys of the records that WriteRecords would, then all the values, and returns how many.
func (s Set) WriteColumns(w io.Writer) (int, error) {
	number := s.Keys.numbers(uint64(s.N))
	if number == nil || s.Text || s.Size != 8 && s.Size < 16 {
		return 0, fmt.Errorf("%+v cannot be columns: that takes numeric keys, no text, and a size of 8 or at least 16", s)
	}
	out := bufio.NewWriterSize(w, 1<<20)
	cell := make([]byte, s.Size)
	writeColumn := func(width int, word func(i uint64) uint64) {
		for i := range uint64(s.N) {
			binary.BigEndian.PutUint64(cell, word(i))
			_, _ = out.Write(cell[:width]) // Flush reports it
		}
	}
	writeColumn(8, number)
	writeColumn(s.Size-8, func(i uint64) uint64 { return i })
	return s.N, out.Flush()
}

// NewTable reads what WriteColumns wrote of records of this size.
func NewTable(columns []byte, size int) Table {
	keysEnd := len(columns) / size * 8
	return Table{columns[:keysEnd], columns[keysEnd:], size - 8}
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.keys) / 8 }

// Key returns the key of row i.
func (t *Table) Key(i int) []byte { return t.keys[i*8:][:8] }

// Value returns the value of row i.
func (t *Table) Value(i int) []byte { return t.values[i*t.valueSize:][:t.valueSize] }

// PutLeastKey puts in dst the least key of the rows from one up to, but not including, another.
func (t *Table) PutLeastKey(dst []byte, from, end int) {
	least := uint64(math.MaxUint64)
	for keys := t.keys[from*8 : end*8]; len(keys) >= 8; keys = keys[8:] {
		least = min(least, binary.BigEndian.Uint64(keys))
	}
	binary.BigEndian.PutUint64(dst, least)
}

// Source returns a source of the table's rows.
func (t Table) Source() *Source { return &Source{table: t} }

// Rows returns the part as a table. Its source must be a table's.
func (p Part) Rows() Table {
	t, from := p.table, int(p.next)
	return Table{t.keys[from*8:][:p.N*8], t.values[from*t.valueSize:][:p.N*t.valueSize], t.valueSize}
}
