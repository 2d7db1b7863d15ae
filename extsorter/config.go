package extsorter

import (
	"cmp"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter/internal/partitioned"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/page"
)

// A config is the options, and what the constructors other than NewUnsafeExternalSorter add.
type config struct {
	Options
	// partitions, if set, makes batches that group by partition. They apply the Codec
	// themselves, so runs are stored as they are.
	partitions *partitioned.Options
	// saved says that the runs are saved results, which have these codecs.
	saved       bool
	savedCodecs []codec.Codec
}

// smallRecord is what a sorter reserves for until a larger record comes.
const smallRecord = 64 << 10

// initialWidest returns the record size that a sorter reserves for at first.
func (c *config) initialWidest() int { return cmp.Or(c.MaxRecordSize, smallRecord) }

func (c *config) runCodec() codec.Codec {
	if c.partitions != nil {
		return codec.None
	}
	return c.Codec
}

func (c *config) writing() run.Use { return run.Use{Writing: true}.With(c.Codec) }

func (c *config) reading() run.Use { return run.Use{}.With(c.runCodec()).With(c.savedCodecs...) }

// fixedSize returns the size of the one page that has the reserved buffers, and what the first
// stage, the codecs and the list of runs take on the heap.
func (c *config) fixedSize() (pageSize int, heap int64) {
	writing, reading := c.writing(), c.reading()
	pageSize = buffer.PartSize(writing.PageSize(run.LeastIO)) + buffer.PartSize(reading.PageSize(run.LeastIO))
	return pageSize, plan.StageSize + writing.Heap() + reading.Heap() + plan.ReservedRuns*plan.RunMemory
}

// fixedMemory is what a sorter holds from start to end.
func (c *config) fixedMemory() int64 {
	pageSize, heap := c.fixedSize()
	return int64(page.Round(pageSize)) + heap
}

// leastMemory returns what a sorter reserves at first.
func (c *config) leastMemory() int64 {
	entry := record.Header + c.initialWidest()
	return c.fixedMemory() + plan.WorkingMemory(entry) + plan.OutputMemory(entry)
}

func (c *config) rules() plan.Rules {
	rules := plan.Rules{
		Workers: c.Workers, SpillAfter: c.SpillAfter, Limit: c.Limit,
		Folds: c.folds(), Combines: c.Combine != nil, Compares: c.Order.Compare != nil,
		WriteOverhead: c.writing().Overhead(), ReadOverhead: c.reading().Overhead(),
	}
	if c.partitions != nil {
		rules.Partitioned, rules.DecentBatch = true, c.partitions.DecentBatch()
	}
	return rules
}
