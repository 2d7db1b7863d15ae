package row

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Type is the type of a column. Any column may be null.
type Type uint8

// The column types, with Spark's names for them.
const (
	Bool    Type = iota + 1 // boolean
	Int32                   // int
	Int64                   // long
	Float32                 // float
	Float64                 // double
	String                  // string; need not be valid UTF-8
	Bytes                   // binary
)

// String returns the type's name in lower case, such as "int32".
func (t Type) String() string {
	if !t.valid() {
		return "Type(" + strconv.Itoa(int(t)) + ")"
	}
	return [...]string{"bool", "int32", "int64", "float32", "float64", "string", "bytes"}[t-Bool]
}

func (t Type) valid() bool    { return Bool <= t && t <= Bytes }
func (t Type) variable() bool { return t == String || t == Bytes }

// maxSize is the longest row: Spark holds sizes and offsets in an int32.
const maxSize = math.MaxInt32 &^ 7

// ErrInvalid is matched by the errors for bytes or values that do not make a
// row of the schema.
var ErrInvalid = errors.New("row: invalid row")

// A Schema is the list of a row's column types. It never changes, and any
// goroutine may use it.
type Schema struct {
	types     []Type
	variable  []int // the String and Bytes columns
	slotStart int   // the size of the null bits
	fixedSize int   // the size of the null bits and the slots
}

// NewSchema returns the schema of rows with the given columns, numbered from 0.
func NewSchema(types ...Type) (*Schema, error) {
	s := &Schema{types: slices.Clone(types), slotStart: (len(types) + 63) / 64 * 8}
	s.fixedSize = s.slotStart + 8*len(types)
	for i, t := range types {
		if !t.valid() {
			return nil, fmt.Errorf("row: column %d has the unknown type %v", i, t)
		}
		if t.variable() {
			s.variable = append(s.variable, i)
		}
	}
	return s, nil
}

// Len returns the number of columns.
func (s *Schema) Len() int { return len(s.types) }

// Type returns the type of column i. It panics if there is no such column.
func (s *Schema) Type(i int) Type { return s.types[i] }

// Equal reports whether the two schemas have the same types in the same order.
func (s *Schema) Equal(other *Schema) bool {
	return s == other || s != nil && other != nil && slices.Equal(s.types, other.types)
}

// Parse returns data as a row, without copying it, after checking that every
// column lies inside it. The cost is one comparison or two for each String or
// Bytes column. Padding and the slots of nulls are not checked, and never
// affect a value. The error matches [ErrInvalid].
func (s *Schema) Parse(data []byte) (Row, error) {
	switch size := len(data); {
	case size < s.fixedSize:
		return Row{}, fmt.Errorf("%w: %d bytes, but %d columns need %d", ErrInvalid, size, s.Len(), s.fixedSize)
	case size%8 != 0:
		return Row{}, fmt.Errorf("%w: %d bytes is not a multiple of 8", ErrInvalid, size)
	case size > maxSize:
		return Row{}, fmt.Errorf("%w: %d bytes is over the limit of %d", ErrInvalid, size, maxSize)
	}
	r := Row{s, data}
	for _, i := range s.variable {
		start, end := extent(r.slot(i))
		if (start < uint64(s.fixedSize) || end > uint64(len(data))) && !r.null(i) {
			return Row{}, fmt.Errorf("%w: column %d is at bytes %d to %d, outside the variable data at %d to %d",
				ErrInvalid, i, start, end, s.fixedSize, len(data))
		}
	}
	return r, nil
}
