package sortkey

import "strconv"

// Order says how one column sorts. A column in Asc or Desc order cannot be
// null. The other four orders admit nulls, at the cost of a byte a value.
type Order uint8

const (
	descending = 1 << iota
	nullsFirst
	nullsLast
)

// The orders of a column. Nulls come first or last in the sorted output,
// whichever way the values run.
const (
	Asc            Order = 0
	Desc           Order = descending
	AscNullsFirst  Order = nullsFirst
	DescNullsFirst Order = descending | nullsFirst
	AscNullsLast   Order = nullsLast
	DescNullsLast  Order = descending | nullsLast
)

// The byte that starts a column that admits nulls.
const (
	markNullFirst = 0x00
	markValue     = 0x01
	markNullLast  = 0x02
)

// String returns the order as SQL spells it, such as "desc nulls last".
func (o Order) String() string {
	names := [...]string{"asc", "desc", "asc nulls first", "desc nulls first", "asc nulls last", "desc nulls last"}
	if int(o) >= len(names) {
		return "Order(" + strconv.Itoa(int(o)) + ")"
	}
	return names[o]
}

func (o Order) nullable() bool { return o > Desc }

// mask returns what to XOR a value with: all ones if the order is descending.
func (o Order) mask() uint64 { return -uint64(o & descending) }

func (o Order) nullMark() byte {
	if o&nullsLast != 0 {
		return markNullLast
	}
	return markNullFirst
}

// begin appends what precedes a value that is not null.
func (o Order) begin(dst []byte) []byte {
	if o.nullable() {
		return append(dst, markValue)
	}
	return dst
}
