package rows

import (
	"bytes"
	"hash/maphash"

	"github.com/apache/arrow-go/v18/arrow"
)

// A valueSet is a hash set of strings of bytes, numbered from 0 as they are added. It
// must hold less than 4 GiB.
type valueSet struct {
	bytes buffer // the values, one after another
	ends  buffer // where each ends in bytes, as a uint32
	table buffer // uint32s, at most half full: a value's number plus 1, or 0
}

// setEntryMemory covers a value's end, and its places in a table that has just grown.
const setEntryMemory = 4 + 4*4

var seed = maphash.MakeSeed()

func newValueSet(pool *Pool) *valueSet {
	empty := buffer{pool: pool}
	return &valueSet{bytes: empty, ends: empty, table: empty}
}

func (v *valueSet) len() int { return len(v.ends.bytes) / 4 }

// at returns the value that has a number.
func (v *valueSet) at(number int) []byte {
	start := 0
	if number > 0 {
		start = intAt(v.ends.bytes, 4, number-1)
	}
	return v.bytes.bytes[start:intAt(v.ends.bytes, 4, number)]
}

// find returns the number of a value, and false if the set lacks it.
func (v *valueSet) find(value []byte) (number int, ok bool) {
	if v.len() == 0 {
		return 0, false
	}
	entry := *v.entry(value)
	return int(entry) - 1, entry != 0
}

// entry returns the table's entry for a value, which is 0 if the value is new.
func (v *valueSet) entry(value []byte) *uint32 {
	table := arrow.GetData[uint32](v.table.bytes)
	for i := maphash.Bytes(seed, value); ; i++ {
		entry := &table[i&uint64(len(table)-1)]
		if *entry == 0 || bytes.Equal(v.at(int(*entry-1)), value) {
			return entry
		}
	}
}

// room returns an empty slice with space for n bytes, in which a value can be made for
// find and add.
func (v *valueSet) room(n int) []byte {
	v.bytes.reserve(n)
	return v.bytes.bytes[len(v.bytes.bytes):]
}

// add copies in a value that the set lacks, and returns its number.
func (v *valueSet) add(value []byte) int {
	number := v.len()
	if size := v.tableGrowth(); size > 0 {
		v.table.free()
		clear(v.table.extend(size))
		for i := range number {
			*v.entry(v.at(i)) = uint32(i + 1)
		}
	}
	*v.entry(value) = uint32(number + 1)
	copy(v.bytes.extend(len(value)), value)
	putUint(v.ends.extend(4), 4, uint64(len(v.bytes.bytes)))
	return number
}

// tableGrowth returns the bytes of the table that one more value needs, or 0 if the
// present one will do.
func (v *valueSet) tableGrowth() int {
	if size := len(v.table.bytes); size/4 <= 2*v.len() {
		return max(2*size, leastBuffer)
	}
	return 0
}

// growth returns the bytes that adding a value of n bytes would allocate.
func (v *valueSet) growth(n int) int { return v.bytes.growth(n) + v.ends.growth(4) + v.tableGrowth() }

// memory returns the bytes that the set holds.
func (v *valueSet) memory() int { return cap(v.bytes.bytes) + cap(v.ends.bytes) + cap(v.table.bytes) }

// free empties the set.
func (v *valueSet) free() {
	v.bytes.free()
	v.ends.free()
	v.table.free()
}
