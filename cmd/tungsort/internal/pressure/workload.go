package pressure

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"

	"github.com/tungsort/tungsort"
)

// A record is a key and a value. The value is the record's position in the
// input, random bytes, and as many zeros, so that a codec has something to do.
const (
	recordSize = 96
	randomSize = 32
)

// A shape appends the key of the nth record.
type shape func(key []byte, n, random uint64) []byte

// Shapes returns the names of the key shapes.
func Shapes() []string { return []string{"random", "sorted", "reversed", "duplicates", "prefix"} }

func findShape(name string) shape {
	be := binary.BigEndian
	switch name {
	case "random":
		return func(key []byte, _, random uint64) []byte { return be.AppendUint64(key, random) }
	case "sorted":
		return func(key []byte, n, _ uint64) []byte { return be.AppendUint64(key, n) }
	case "reversed":
		return func(key []byte, n, _ uint64) []byte { return be.AppendUint64(key, ^n) }
	case "duplicates":
		return func(key []byte, _, random uint64) []byte { return be.AppendUint64(key, random%1000) }
	case "prefix":
		return func(key []byte, _, random uint64) []byte {
			return be.AppendUint64(append(key, "https://example.com/item/"...), random)
		}
	}
	return nil
}

// A workload is one sorter's input.
type workload struct {
	shape   shape
	seed    uint64
	records int64
}

// sort passes the workload through s and checks what comes out.
func (w workload) sort(s *tungsort.Sorter) error {
	want, err := w.generate(s.Add)
	if err != nil {
		return err
	}
	it, err := s.Sorted()
	if err != nil {
		return err
	}
	return verify(it, want)
}

// A digest identifies a set of records, in any order.
type digest struct {
	records int64
	sum     uint64
}

func (d *digest) add(key, value []byte) {
	d.records++
	d.sum += (xxhash.Sum64(key) | 1) * xxhash.Sum64(value)
}

func (w workload) generate(add func(key, value []byte) error) (d digest, err error) {
	random := rand.NewPCG(w.seed, 0)
	record := make([]byte, recordSize)
	for n := range uint64(w.records) {
		key := w.shape(record[:0], n, random.Uint64())
		value := record[len(key):]
		binary.BigEndian.PutUint64(value, n)
		for i := 8; i < 8+randomSize; i += 8 {
			binary.LittleEndian.PutUint64(value[i:], random.Uint64())
		}
		d.add(key, value)
		if err := add(key, value); err != nil {
			return d, err
		}
	}
	return d, nil
}

// verify checks that the records are those wanted, in order, and stable.
func verify(it tungsort.Records, want digest) error {
	var got digest
	var lastKey []byte
	var lastPosition uint64
	for it.Next() {
		key, value := it.Key(), it.Value()
		if len(key)+len(value) != recordSize || len(value) < 8 {
			return fmt.Errorf("wrong output: record %d is damaged", got.records)
		}
		position := binary.BigEndian.Uint64(value)
		if c := bytes.Compare(lastKey, key); c > 0 || c == 0 && position <= lastPosition {
			return fmt.Errorf("wrong output: record %d is out of order", got.records)
		}
		lastKey, lastPosition = append(lastKey[:0], key...), position
		got.add(key, value)
	}
	if err := it.Err(); err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("wrong output: its %d records are not the %d that went in", got.records, want.records)
	}
	return nil
}
