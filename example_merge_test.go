package tungsort_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/codec"
)

// A sortedTable is pairs of a key and a value, in order. Its methods make it a [tungsort.Records].
type sortedTable struct {
	pairs [][2]string
	read  int
}

func (t *sortedTable) Next() bool {
	t.read++
	return t.read <= len(t.pairs)
}

func (t *sortedTable) Key() []byte   { return []byte(t.pairs[t.read-1][0]) }
func (t *sortedTable) Value() []byte { return []byte(t.pairs[t.read-1][1]) }
func (t *sortedTable) Err() error    { return nil }

// A compaction keeps the newest value of each key, and drops the keys that were deleted.
func ExampleMerge() {
	newer := &sortedTable{pairs: [][2]string{{"apple", "red"}, {"fig", ""}}} // no value is a tombstone
	older := &sortedTable{pairs: [][2]string{{"apple", "green"}, {"fig", "purple"}, {"pear", "yellow"}}}

	it, err := tungsort.Merge(context.Background(), tungsort.Options{Unique: true}, newer, older)
	if err != nil {
		log.Fatal(err)
	}
	defer it.Close()
	for key, value := range it.All() {
		if len(value) > 0 {
			fmt.Printf("%s %s\n", key, value)
		}
	}
	if err := it.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// apple red
	// pear yellow
}

// liveRecords are the records that are not tombstones.
type liveRecords struct{ tungsort.Records }

func (l liveRecords) Next() bool {
	for l.Records.Next() {
		if len(l.Value()) > 0 {
			return true
		}
	}
	return false
}

// A compaction's output becomes a table of its own, with no sort and no spill.
func ExampleSave() {
	ctx := context.Background()
	newer := &sortedTable{pairs: [][2]string{{"apple", "red"}, {"fig", ""}}}
	older := &sortedTable{pairs: [][2]string{{"fig", "purple"}, {"pear", "yellow"}}}

	merged, err := tungsort.Merge(ctx, tungsort.Options{Unique: true}, newer, older)
	if err != nil {
		log.Fatal(err)
	}
	defer merged.Close()
	var file bytes.Buffer
	size, err := tungsort.Save(ctx, &file, tungsort.Options{Codec: codec.LZ4}, liveRecords{merged})
	if err != nil {
		log.Fatal(err)
	}

	table, err := tungsort.Open(ctx, tungsort.Options{}, io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, size))
	if err != nil {
		log.Fatal(err)
	}
	defer table.Close()
	it, err := table.Read(tungsort.Range{})
	if err != nil {
		log.Fatal(err)
	}
	for key, value := range it.All() {
		fmt.Printf("%s %s\n", key, value)
	}
	if err := it.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// apple red
	// pear yellow
}
