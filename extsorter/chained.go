package extsorter

import (
	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/internal/record"
)

// ChainedIterator reads one sequence after another. It does not order them, copy their records
// or close them. One goroutine at a time may call it.
//
// Every output of a sorter is one, whose sequences are the merged ranges of keys. Those come as
// blocks of records, which it walks with no call for each.
type ChainedIterator struct {
	// The current record's key is keys[key:keyEnd], and its value values[value:valueEnd]. In a
	// block, the next record starts where that ends.
	keys, values                 []byte
	key, keyEnd, value, valueEnd int
	blockSize                    int
	layout                       record.Layout
	// shared says that others read the blocks too.
	shared bool

	// It has either blocks or inputs, of which the first is the current one.
	blocks blockSource
	inputs []Records
	whole  wholeRecords // the only input, if it is of that kind
	ended  bool
	err    error
}

// A blockSource returns blocks, each of which lasts until the next. The last is empty.
type blockSource interface {
	nextBlock() (record.Block, error)
}

// wholeRecords are Records that can do Next, Key and Value in one call, as tungsort.Merge's do.
type wholeRecords interface {
	NextRecord() (key, value []byte, ok bool)
}

// NewChainedIterator returns the concatenation of the inputs.
func NewChainedIterator(inputs ...Records) *ChainedIterator {
	c := &ChainedIterator{inputs: inputs}
	if len(inputs) == 1 {
		c.whole, _ = inputs[0].(wholeRecords)
	}
	return c
}

// Next moves to the next record. It returns false at the end, or after an error.
func (c *ChainedIterator) Next() bool {
	if race.Enabled && c.blockSize > 0 && !c.shared {
		poison(c.keys[c.key:c.valueEnd])
	}
	at := c.valueEnd
	switch {
	case at >= c.blockSize:
		if c.whole == nil {
			return c.nextSlowly()
		}
		key, value, ok := c.whole.NextRecord()
		c.keys, c.values, c.keyEnd, c.valueEnd = key, value, len(key), len(value)
		if !ok {
			c.err, c.whole, c.inputs = c.inputs[0].Err(), nil, nil
		}
		return ok
	case c.layout.Fixed():
		c.key, c.keyEnd, c.valueEnd = at, at+c.layout.KeyLen, at+c.layout.Size
	default:
		e := record.Entry(c.keys[at : at+record.Header])
		c.key, c.keyEnd, c.valueEnd = at+record.Header, at+record.Header+e.KeyLen(), at+e.Size()
	}
	c.value = c.keyEnd
	return true
}

// poison spoils a record that the iterator has moved on from, so that a caller who has kept
// its slices finds out in a race build.
func poison(b []byte) {
	for n := copy(b, "\xdb"); n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}

func (c *ChainedIterator) nextSlowly() bool {
	if c.blocks != nil {
		c.setBlock(c.nextBlock())
		return c.blockSize > 0 && c.Next()
	}
	for ; len(c.inputs) > 0 && c.err == nil; c.inputs = c.inputs[1:] {
		if in := c.inputs[0]; in.Next() {
			c.keys, c.values = in.Key(), in.Value()
			c.keyEnd, c.valueEnd = len(c.keys), len(c.values)
			return true
		}
		c.err = c.inputs[0].Err()
	}
	c.inputs = nil
	c.setBlock(record.Block{})
	return false
}

// nextBlock moves past a whole block. It is empty at the end, or after an error.
func (c *ChainedIterator) nextBlock() (block record.Block) {
	c.setBlock(record.Block{})
	if !c.ended {
		c.ended, c.err = true, errPanicked // unless the source returns
		block, c.err = c.blocks.nextBlock()
		c.ended = block.Count == 0
	}
	return block
}

func (c *ChainedIterator) setBlock(block record.Block) {
	c.keys, c.values, c.blockSize, c.layout = block.Data, block.Data, len(block.Data), block.Layout
	c.key, c.keyEnd, c.value, c.valueEnd = 0, 0, 0, 0
}

// Key returns the current record's key.
func (c *ChainedIterator) Key() []byte { return c.keys[c.key:c.keyEnd:c.keyEnd] }

// Value returns the current record's value.
func (c *ChainedIterator) Value() []byte { return c.values[c.value:c.valueEnd:c.valueEnd] }

// Err returns the error that ended the iteration, if one did.
func (c *ChainedIterator) Err() error { return c.err }

// record returns the current record of a block, and false if there is none.
func (c *ChainedIterator) record() (record.Record, bool) {
	switch {
	case c.valueEnd == 0:
		return record.Record{}, false
	case c.layout.Fixed():
		return c.layout.Record(c.keys[c.key:]), true
	}
	return record.Entry(c.keys[c.key-record.Header:]).Record(), true
}
