package join

import (
	"encoding/binary"

	"github.com/tungsort/tungsort/extsorter"
)

const (
	// headSize holds enough values that a group which outgrows it does not notice
	// the fixed cost of resetting and replaying a sorter.
	headSize   = 32 << 10
	lengthSize = 2
)

// A group is the right side's values for one key, which can be read many times.
// The first ones lie in the head, each behind its length, and the rest in the tail.
type group struct {
	head    []byte
	tail    *extsorter.UnsafeExternalSorter
	hasTail bool

	unread []byte              // of the head
	replay *extsorter.Iterator // of the tail, once reading has come to it
}

func (g *group) reset() error {
	g.head = g.head[:0]
	if !g.hasTail {
		return nil
	}
	g.hasTail = false
	return g.tail.Reset()
}

func (g *group) add(value []byte) error {
	if g.hasTail || lengthSize+len(value) > cap(g.head)-len(g.head) {
		g.hasTail = true
		return g.tail.Insert(0, nil, value)
	}
	g.head = append(binary.LittleEndian.AppendUint16(g.head, uint16(len(value))), value...)
	return nil
}

func (g *group) rewind() { g.unread, g.replay = g.head, nil }

// next returns the next value, which lasts until the next call, or false.
func (g *group) next() (value []byte, ok bool, err error) {
	if len(g.unread) > 0 {
		end := lengthSize + int(binary.LittleEndian.Uint16(g.unread))
		value, g.unread = g.unread[lengthSize:end:end], g.unread[end:]
		return value, true, nil
	}
	if !g.hasTail {
		return nil, false, nil
	}
	if g.replay == nil {
		if g.replay, err = g.tail.IteratorFrom(0); err != nil {
			return nil, false, err
		}
	}
	if !g.replay.Next() {
		return nil, false, g.replay.Err()
	}
	return g.replay.Value(), true, nil
}
