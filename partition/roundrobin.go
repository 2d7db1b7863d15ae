package partition

import (
	"bytes"
	"errors"
	"fmt"
)

// ErrUnsorted is matched by the error for a record that reaches a round-robin
// partitioner out of order.
var ErrUnsorted = errors.New("partition: round-robin input is not sorted")

// NewRoundRobin returns a partitioner that deals one attempt of one task's
// records over n partitions in turn, so that their counts differ by at most one
// even if all the records are identical. The task's number picks the first
// partition, so that many small tasks do not all fill the same ones.
//
// The task must first sort its records by their whole bytes, as Spark's does,
// and pass each whole record as the key. A retry then fills each partition with
// the same records, in whatever order its input arrived. A record less than the
// one before it is an error that matches [ErrUnsorted]. Where identical records
// may share a partition, [NewHash] over whole records is as safe to retry and
// needs no sort.
//
// The partitioner keeps a copy of the last record. It is for one goroutine.
func NewRoundRobin(n, task int) (Partitioner, error) {
	if err := checkCount(n); err != nil {
		return nil, err
	}
	return &roundRobin{count: count(n), next: count(n).scale(uint64(task) * goldenRatio)}, nil
}

// goldenRatio is 2^64 divided by the golden ratio. Its multiples, modulo 2^64,
// are evenly spread however many are taken.
const goldenRatio = 0x9e3779b97f4a7c15

// roundRobin needs sorted input because nothing cheaper is both even and safe
// to retry. To spread identical records as they arrive takes a counter for each
// distinct record, which is unbounded. With a fixed table of counters, records
// that share one swap partitions when they swap places in the input.
type roundRobin struct {
	count
	next  int
	dealt int64
	last  []byte
}

func (r *roundRobin) Partition(key []byte) (int, error) {
	if bytes.Compare(key, r.last) < 0 {
		return 0, fmt.Errorf("%w: record %d is less than the one before it", ErrUnsorted, r.dealt)
	}
	r.last = append(r.last[:0], key...)
	r.dealt++
	p := r.next
	if r.next++; r.next == r.Partitions() {
		r.next = 0
	}
	return p, nil
}
