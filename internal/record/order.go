package record

import (
	"bytes"
	"cmp"

	"github.com/tungsort/tungsort/radix"
)

// An Order says how records compare: by their prefixes, and then by their keys. The
// zero value looks at the prefixes alone. Equal records keep their order of arrival.
type Order struct {
	radix.Order // Descending applies to the keys too
	// ByKey compares keys as bytes. A record's prefix is then its key's first 8 bytes.
	ByKey bool
	// Compare, if set, compares keys.
	Compare func(a, b []byte) int
	// Unordered finds all records equal.
	Unordered bool
	// Nullable says that prefixes may be null. Those come first, unless NullsLast.
	Nullable, NullsLast bool
}

// These have the values of insorter's constants of the same names. That package imports
// this one, and a test of its holds the two together.
const (
	byKey, unordered   = 0, 3
	noNulls, nullsLast = 0, 2
)

// OrderOf converts an insorter.Order.
func OrderOf[Basis, Nulls ~uint8](o struct {
	By                 Basis
	Signed, Descending bool
	Nulls              Nulls
	Compare            func(a, b []byte) int
}) Order {
	return Order{
		Order: radix.Order{Signed: o.Signed, Descending: o.Descending},
		ByKey: o.By == byKey, Compare: o.Compare, Unordered: o.By == unordered,
		Nullable: o.Nulls != noNulls, NullsLast: o.Nulls == nullsLast,
	}
}

// CompareRecords returns the order of two records, as bytes.Compare does.
func (o *Order) CompareRecords(a, b *Record) int {
	switch {
	case o.Unordered:
		return 0
	case a.Null != b.Null:
		if a.Null == o.NullsLast {
			return +1
		}
		return -1
	case a.Prefix != b.Prefix:
		return cmp.Compare(o.Rank(a.Prefix), o.Rank(b.Prefix))
	}
	x, y := a.Key, b.Key
	if o.Descending {
		x, y = y, x
	}
	switch {
	case o.Compare != nil:
		return o.Compare(x, y)
	case o.ByKey && !a.Null:
		return bytes.Compare(x, y)
	}
	return 0
}

// AllowsFixed reports whether records may have a fixed layout, which stores no prefix.
func (o *Order) AllowsFixed() bool { return o.ByKey && !o.Nullable }
