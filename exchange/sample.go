package exchange

import (
	"context"
	"sync"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/row"
)

const (
	// samplePerPartition holds some 340 keys, which puts a partition's size within
	// about 5% of the mean. It does not follow the budget, so that bounds do not.
	samplePerPartition = 64 << 10
	mostSample         = 8 << 20
	// boundOverhead is a slice header, a prefix, and the allocator's rounding.
	boundOverhead = 48
)

// sampleRanges reads the input once, and returns ranges that share its rows evenly.
// They are charged to the exchange.
func (e *Exchange) sampleRanges(ctx context.Context, keys *row.KeyEncoder, n int) (_ partition.Partitioner, err error) {
	if n == 1 {
		return partition.NewSingle(), nil
	}
	size := min(int64(n)*samplePerPartition, mostSample)
	mem, err := charge(ctx, e.task, "sample", size)
	if err != nil {
		return nil, err
	}
	defer closeInto(&err, mem)
	all, err := partition.NewSample(partition.SampleOptions{MemoryLimit: size})
	if err != nil {
		return nil, err
	}
	var merging sync.Mutex
	reserve := size + e.opts.keyMemory()
	err = stage{"sample", e.in.partitions(), reserve, func(ctx context.Context, task *memory.Task, p int) (err error) {
		mem, err := charge(ctx, task, "sample", reserve)
		if err != nil {
			return err
		}
		defer closeInto(&err, mem)
		sample, err := partition.NewSample(partition.SampleOptions{MemoryLimit: size, Input: p})
		if err != nil {
			return err
		}
		var key []byte
		err = e.in.each(ctx, task, p, func(r row.Row) error {
			if err := e.opts.checkSize(r); err != nil {
				return err
			}
			key = keys.Append(key[:0], r)
			sample.Add(key, 1)
			return nil
		})
		merging.Lock()
		defer merging.Unlock()
		all.Merge(sample)
		return err
	}}.run(ctx, &e.opts)
	if err != nil {
		return nil, err
	}

	bounds, boundsSize := all.Bounds(n), int64(0)
	for _, b := range bounds {
		boundsSize += int64(len(b)) + boundOverhead
	}
	if err := mem.Acquire(ctx, boundsSize); err != nil {
		return nil, err
	}
	if e.held, err = charge(ctx, e.task, "range bounds", boundsSize); err != nil { // NewRange's copy
		return nil, err
	}
	return partition.NewRange(n, bounds)
}
