package linesort

import (
	"encoding/binary"
	"strconv"
)

// To count records is to sort them with a fold. Each record's value starts with a count of one,
// and the fold adds up the counts of equal keys. The rest of the value is that of the first.

const countSize = 8

var countOfOne = binary.LittleEndian.AppendUint64(nil, 1)

func countOf(value []byte) uint64 { return binary.LittleEndian.Uint64(value) }

func addCounts(_, acc, value []byte) []byte {
	binary.LittleEndian.PutUint64(acc, countOf(acc)+countOf(value))
	return acc
}

// countingOrder is an order whose values start with a count. It must be a stable one, whose
// own value is the record.
type countingOrder struct{ order }

func (c countingOrder) Encode(buf, record []byte) (key, value []byte, ok bool) {
	key, value, ok = c.order.Encode(buf, record)
	if !ok || len(key)+countSize+len(value) > len(buf) {
		return nil, nil, false
	}
	return key, append(append(buf[len(key):len(key)], countOfOne...), value...), true
}

func (c countingOrder) AppendLine(dst, key, value []byte) []byte {
	return c.order.AppendLine(dst, key, value[countSize:])
}

// appendCount appends a count as uniq -c prints it: to the right of seven columns, and a space.
func appendCount(dst []byte, count uint64) []byte {
	const columns = "       "
	var space [20]byte
	digits := strconv.AppendUint(space[:0], count, 10)
	dst = append(dst, columns[min(len(digits), len(columns)):]...)
	return append(append(dst, digits...), ' ')
}
