package partition

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// A Partitioner assigns records to partitions. Those of this package allocate
// nothing for a record, and any goroutine may use them unless their
// constructor says otherwise.
type Partitioner interface {
	// Partitions returns the number of partitions, which never changes.
	Partitions() int

	// Partition returns the partition of key, from 0 to Partitions()-1. It
	// neither changes nor keeps key.
	Partition(key []byte) (int, error)
}

// ErrOutOfRange is matched by the error for a partition that does not exist.
var ErrOutOfRange = errors.New("partition: out of range")

// Check returns an error that matches [ErrOutOfRange] unless partition is from
// 0 to partitions-1.
func Check(partition, partitions int) error {
	if partition < 0 || partition >= partitions {
		return fmt.Errorf("%w: %d is not from 0 to %d", ErrOutOfRange, partition, partitions-1)
	}
	return nil
}

// count is a number of partitions. Embedding it supplies the Partitions method.
type count int

func (n count) Partitions() int { return int(n) }

func checkCount(n int) error {
	if n < 1 || n > math.MaxInt32 {
		return fmt.Errorf("partition: the number of partitions is %d, but must be from 1 to %d", n, math.MaxInt32)
	}
	return nil
}

// scale maps a uniform 64-bit hash to a partition, with no division.
func (n count) scale(hash uint64) int {
	high, _ := bits.Mul64(hash, uint64(n))
	return int(high)
}

// mod maps a Java hash to a partition, as Spark does.
func (n count) mod(hash int32) int {
	m := hash % int32(n)
	if m < 0 {
		m += int32(n)
	}
	return int(m)
}

// NewSingle returns the partitioner that has one partition.
func NewSingle() Partitioner { return single{1} }

type single struct{ count }

func (single) Partition([]byte) (int, error) { return 0, nil }

// NewHash returns a partitioner that spreads keys over n partitions by their
// bytes. The partition is the high 64 bits of n times the key's XXH64 with seed
// 0: the same in every process, on every machine and in every version.
func NewHash(n int) (Partitioner, error) {
	if err := checkCount(n); err != nil {
		return nil, err
	}
	return hashed{count(n)}, nil
}

type hashed struct{ count }

func (h hashed) Partition(key []byte) (int, error) { return h.scale(xxhash.Sum64(key)), nil }

// NewFunc returns a partitioner that asks f. A result that is not from 0 to n-1
// is an error that matches [ErrOutOfRange]. f runs on every goroutine that uses
// the partitioner, and must not change or keep key.
func NewFunc(n int, f func(key []byte) int) (Partitioner, error) {
	if err := checkCount(n); err != nil {
		return nil, err
	}
	if f == nil {
		return nil, errors.New("partition: the function is nil")
	}
	return custom{count(n), f}, nil
}

type custom struct {
	count
	f func(key []byte) int
}

func (c custom) Partition(key []byte) (int, error) {
	p := c.f(key)
	if err := Check(p, c.Partitions()); err != nil {
		return 0, err
	}
	return p, nil
}
