package rows

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tungsort/tungsort"
)

// A union holds each distinct value of several dictionaries once, encoded, and gives it
// an ID. Once its account refuses it memory, it takes no more values.
type union struct {
	value   *field
	ordered bool
	account Account

	values *valueSet // numbered by ID
	// In ordered dictionaries, each two IDs that were neighbours, as a big-endian word
	// with the lesser level in its upper half.
	pairs   *valueSet
	scratch buffer // for the value that is looked up
	size    int    // a bound on the bytes of all values in an array
	charged int
	full    error // why values were left out
}

// noID stands for a value that is not in the union.
const noID = math.MaxUint32

// largestUnion keeps the offsets in a union's array, and in its sets, within 31 bits.
const largestUnion = math.MaxInt32

func newUnion(value *field, ordered bool, account Account, pool *Pool) *union {
	return &union{value: value, ordered: ordered, account: account, values: newValueSet(pool), pairs: newValueSet(pool), scratch: buffer{pool: pool}}
}

// add sets the ID of each value of a dictionary, or noID if there is no room for it.
func (u *union) add(dictionary *source, ids []uint32) {
	for i := range ids {
		ids[i] = u.addValue(dictionary, i)
		if u.ordered && i > 0 && ids[i-1] != ids[i] {
			u.addPair(ids[i-1], ids[i])
		}
	}
}

func (u *union) addValue(dictionary *source, i int) uint32 {
	size := u.value.size(dictionary, i, i+1)
	if growth := u.scratch.growth(size); growth > 0 {
		if !u.charge(growth) {
			return noID
		}
		u.scratch.reserve(size)
		u.refundSpare()
	}
	value := u.value.encode(u.scratch.bytes, dictionary, i, i+1)
	if id, ok := u.values.find(value); ok {
		return uint32(id)
	}
	if !u.insert(u.values, value, size) {
		return noID
	}
	return uint32(u.values.len() - 1)
}

func (u *union) addPair(lesser, greater uint32) {
	var pair [8]byte
	binary.BigEndian.PutUint64(pair[:], uint64(lesser)<<32|uint64(greater))
	if _, ok := u.pairs.find(pair[:]); !ok {
		u.insert(u.pairs, pair[:], len(pair))
	}
}

// insert adds a value to one of the union's sets, and reports whether there was room.
func (u *union) insert(set *valueSet, value []byte, size int) bool {
	if u.full == nil && size > largestUnion-u.size {
		u.full = fmt.Errorf("%w: the dictionaries have more than 2 GiB of values", tungsort.ErrOutOfMemory)
	}
	if !u.charge(set.growth(len(value))) {
		return false
	}
	set.add(value)
	u.size += size
	u.refundSpare()
	return true
}

// charge pays for buffers that are about to be allocated, and reports whether it could.
func (u *union) charge(bytes int) bool {
	if u.full == nil && bytes > 0 {
		u.full = u.account.Charge(bytes)
	}
	if u.full == nil {
		u.charged += bytes
	}
	return u.full == nil
}

// refundSpare gives back the charge for buffers that have been freed.
func (u *union) refundSpare() {
	if spare := u.charged - u.values.memory() - u.pairs.memory() - cap(u.scratch.bytes); spare > 0 {
		u.account.Refund(spare)
		u.charged -= spare
	}
}

func (u *union) free() {
	u.values.free()
	u.pairs.free()
	u.scratch.free()
	u.size = 0
	u.refundSpare()
}

// arrivalOrder returns all IDs: the leading ones first, and then the rest as they came.
func (u *union) arrivalOrder(leading []uint32) []uint32 {
	order, listed := make([]uint32, 0, u.values.len()), make([]bool, u.values.len())
	list := func(id uint32) {
		if !listed[id] {
			order, listed[id] = append(order, id), true
		}
	}
	for _, id := range leading {
		list(id)
	}
	for id := range listed {
		list(uint32(id))
	}
	return order
}

// levelOrder returns all IDs in the one order that agrees with every dictionary. It is a
// topological sort of the pairs, which fails unless each step has exactly one choice:
// from [low, high] and [low, medium], nobody can tell where medium belongs.
func (u *union) levelOrder() ([]uint32, error) {
	pairs := make([]uint64, u.pairs.len())
	lesser := make([]uint32, u.values.len()) // for each ID, its lesser neighbours that are not listed yet
	for i := range pairs {
		pairs[i] = binary.BigEndian.Uint64(u.pairs.at(i))
		lesser[uint32(pairs[i])]++
	}
	slices.Sort(pairs)
	order := make([]uint32, 0, len(lesser))
	for id, count := range lesser {
		if count == 0 {
			order = append(order, uint32(id))
		}
	}
	for done := range lesser {
		if len(order) == done {
			return nil, errors.New("the batches' dictionaries disagree about the order of their values")
		} else if len(order) > done+1 {
			return nil, errors.New("the batches' dictionaries leave the order of some values open")
		}
		id := uint64(order[done])
		for i, _ := slices.BinarySearch(pairs, id<<32); i < len(pairs) && pairs[i]>>32 == id; i++ {
			greater := uint32(pairs[i])
			lesser[greater]--
			if lesser[greater] == 0 {
				order = append(order, greater)
			}
		}
	}
	return order, nil
}

// array returns the values in the order of some IDs, or nil if an offset would overflow.
func (u *union) array(order []uint32) arrow.ArrayData {
	overflow := false
	b := u.value.newBuilder(u.scratch.pool, &overflow)
	defer b.reset()
	u.value.begin(&b)
	for _, id := range order {
		u.value.decode(&b, u.values.at(int(id)), 1)
	}
	if overflow {
		return nil
	}
	return u.value.finish(&b)
}
