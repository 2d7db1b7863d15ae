package insorter

import (
	"errors"
	"fmt"
)

// A Basis is what an [Order] compares.
type Basis uint8

const (
	// ByKey orders keys as bytes.Compare does.
	ByKey Basis = iota
	// ByPrefix orders by the prefix alone.
	ByPrefix
	// ByComparator orders by the prefix, and then by Order.Compare.
	ByComparator
	// Unordered keeps the order of insertion.
	Unordered
)

// Nulls says where null records go.
type Nulls uint8

const (
	// NoNulls is for a sort without null records.
	NoNulls Nulls = iota
	// NullsFirst puts them before all others, in either direction.
	NullsFirst
	// NullsLast puts them after all others, in either direction.
	NullsLast
)

// An Order says how records compare. Equal ones stay in the order of insertion.
// The zero value orders keys as bytes, ascending.
type Order struct {
	By Basis
	// Signed compares prefixes as int64. It is not for ByKey.
	Signed bool
	// Descending reverses the order, that of Compare included.
	Descending bool
	// Nulls places the records that have a null in place of a prefix. They are
	// equal to each other, unless Compare says otherwise.
	Nulls Nulls
	// Compare, for ByComparator alone, compares the keys of two records whose
	// prefixes are equal, as bytes.Compare would. It must not change or keep them.
	Compare func(a, b []byte) int
}

// Validate returns an error if the fields contradict each other.
func (o Order) Validate() error {
	switch {
	case o.By > Unordered:
		return fmt.Errorf("Order.By is %d, which is no Basis", o.By)
	case o.Nulls > NullsLast:
		return fmt.Errorf("Order.Nulls is %d, which is no Nulls", o.Nulls)
	case (o.By == ByComparator) != (o.Compare != nil):
		return errors.New("Order.Compare must be set for ByComparator, and only then")
	case o.By == ByKey && o.Signed:
		return errors.New("Order.Signed is set, but ByKey compares unsigned bytes")
	case o.By == Unordered && (o.Signed || o.Descending):
		return errors.New("Order.Signed or Descending is set, but Unordered compares nothing")
	}
	return nil
}
