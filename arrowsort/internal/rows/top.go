package rows

import (
	"encoding/binary"
	"slices"
)

// With a Limit, the sorter soon wants very few rows. So an encoder asks about a block's
// least key, then about each row's key, and touches the other columns only for the rows
// that may stay.

// largestGap is the most unwanted rows between wanted ones that are encoded with them.
// A call for each column costs about as much as so many rows, and the sorter drops them.
const largestGap = 8

// encodeWanted is Encode for a sorter with a Limit.
func (e *Encoder) encodeWanted() error {
	for _, k := range e.layout.keys {
		if err := e.bind(k.column); err != nil {
			return err
		}
	}
	// The output's dictionaries must not depend on which batches were passed over.
	for _, field := range e.layout.withDictionaries {
		if err := e.bind(field); err != nil {
			return err
		}
	}
	allBound := false
	for from := e.from; from < e.to; from += blockRows {
		var list [blockRows]int
		wanted := e.appendWanted(list[:0], from, min(blockRows, e.to-from))
		if len(wanted) > 0 && !allBound {
			if err := e.bindAll(); err != nil {
				return err
			}
			allBound = true
		}
		for len(wanted) > 0 {
			n := 1
			for n < len(wanted) && wanted[n]-wanted[n-1]-1 <= largestGap {
				n++
			}
			if err := e.encodeRows(wanted[0], wanted[n-1]+1-wanted[0]); err != nil {
				return err
			}
			wanted = wanted[n:]
		}
	}
	return nil
}

// appendWanted appends the indexes of those among n rows that the sorter may want.
func (e *Encoder) appendWanted(wanted []int, from, n int) []int {
	if first := e.layout.keys[0]; first.plainWords(&e.sources[first.column], from, e.words[:n]) {
		// No key of the block sorts before this start of one.
		least := binary.BigEndian.AppendUint64(e.buf[:0], slices.Min(e.words[:n]))[:first.width]
		if !e.sink.Writer.Wants(least) {
			return wanted
		}
	}
	sizes := e.sizes[:n]
	clear(sizes)
	e.measureKeys(from, sizes)
	for len(sizes) > 0 {
		count, end := e.place(sizes, e.layout.keySize)
		if end > len(e.buf) {
			wanted = append(wanted, from) // The key is too large to ask about.
		} else {
			e.encodeKeys(from, count, e.buf)
			for i, keyEnd := range e.keyEnds[:count] {
				if e.sink.Writer.Wants(e.buf[e.starts[i]:keyEnd]) {
					wanted = append(wanted, from+i)
				}
			}
		}
		from, sizes = from+count, sizes[count:]
	}
	return wanted
}
