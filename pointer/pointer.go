package pointer

import (
	"errors"
	"fmt"
)

const (
	pageBits          = 13
	addressOffsetBits = 51
	packedOffsetBits  = 27
	partitionShift    = pageBits + packedOffsetBits
)

// The largest value of each field.
const (
	MaxPage         = 1<<pageBits - 1
	MaxOffset       = 1<<addressOffsetBits - 1
	MaxPackedOffset = 1<<packedOffsetBits - 1
	MaxPartition    = 1<<(64-partitionShift) - 1
)

// ErrOutOfRange reports a field that does not fit its bits.
var ErrOutOfRange = errors.New("pointer field out of range")

// An Address is a page number and a byte offset in that page. Adding n to an
// Address moves it n bytes on, which is sound while it stays in its page.
type Address uint64

// NewAddress returns the address of a byte in a page.
func NewAddress(page int, offset int64) (Address, error) {
	switch {
	case uint(page) > MaxPage:
		return 0, outOfRange("page", int64(page), MaxPage)
	case uint64(offset) > MaxOffset:
		return 0, outOfRange("offset", offset, MaxOffset)
	}
	return Address(page)<<addressOffsetBits | Address(offset), nil
}

// Page returns the page number.
func (a Address) Page() int { return int(a >> addressOffsetBits) }

// Offset returns the offset in the page.
func (a Address) Offset() int64 { return int64(a & MaxOffset) }

// A Packed is a partition and the address of a record in a page of at most
// 128 MiB. Packed pointers order by partition first.
type Packed uint64

// Pack joins a partition and an address.
func Pack(partition int, a Address) (Packed, error) {
	switch {
	case uint(partition) > MaxPartition:
		return 0, outOfRange("partition", int64(partition), MaxPartition)
	case a.Offset() > MaxPackedOffset:
		return 0, outOfRange("offset", a.Offset(), MaxPackedOffset)
	}
	return Packed(partition)<<partitionShift | Packed(a.Page())<<packedOffsetBits | Packed(a.Offset()), nil
}

// Partition returns the partition.
func (p Packed) Partition() int { return int(p >> partitionShift) }

// Address returns the address.
func (p Packed) Address() Address {
	return Address(p>>packedOffsetBits&MaxPage)<<addressOffsetBits | Address(p&MaxPackedOffset)
}

func outOfRange(field string, value, most int64) error {
	return fmt.Errorf("%w: %s %d is not in 0 to %d", ErrOutOfRange, field, value, most)
}
