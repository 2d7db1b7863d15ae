package shuffle_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"log"
	"slices"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/shuffle"
)

// A word count in 8 MiB, however many words there are.
func Example() {
	splits := []iter.Seq[[]byte]{
		slices.Values([][]byte{[]byte("to be or not to be")}),
		slices.Values([][]byte{[]byte("not to"), []byte("be")}),
	}
	err := countWords(context.Background(), splits, 1, func(word []byte, count uint64) {
		fmt.Printf("%s %d\n", word, count)
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// be 3
	// not 2
	// or 1
	// to 3
}

// countWords runs a map task for each split of texts, and then the reduce tasks.
func countWords(ctx context.Context, splits []iter.Seq[[]byte], partitions int, emit func(word []byte, count uint64)) error {
	budget, err := memory.NewManager(memory.Options{Limit: 8 << 20})
	if err != nil {
		return err
	}
	defer budget.Close()
	manager, err := shuffle.NewManager(ctx, shuffle.Options{})
	if err != nil {
		return err
	}
	defer manager.Close()
	s, err := manager.Register(0, shuffle.Spec{
		Maps: len(splits), Partitions: partitions, Form: shuffle.Pairs, Codec: codec.LZ4,
		Combine: addCounts, MapSideCombine: true, MaxRecordSize: 256 << 10,
	})
	if err != nil {
		return err
	}
	hash, err := partition.NewHash(partitions)
	task := budget.NewTask("word count")
	for i := 0; i < len(splits) && err == nil; i++ {
		err = mapWords(ctx, s, task, i, splits[i], hash)
	}
	for p := 0; p < partitions && err == nil; p++ {
		err = reduceWords(ctx, s, task, p, emit)
	}
	return err
}

func addCounts(_, acc, value []byte) []byte {
	return binary.BigEndian.AppendUint64(acc[:0], binary.BigEndian.Uint64(acc)+binary.BigEndian.Uint64(value))
}

func mapWords(ctx context.Context, s *shuffle.Shuffle, task *memory.Task, i int, texts iter.Seq[[]byte], by partition.Partitioner) error {
	w, err := s.NewWriter(ctx, task, shuffle.WriterOptions{Map: i})
	if err != nil {
		return err
	}
	defer w.Close()
	one := binary.BigEndian.AppendUint64(nil, 1)
	for text := range texts {
		for word := range bytes.FieldsSeq(text) {
			p, err := by.Partition(word)
			if err != nil {
				return err
			}
			if err := w.WritePair(p, word, one); err != nil {
				return err
			}
		}
	}
	_, err = w.Commit()
	return err
}

func reduceWords(ctx context.Context, s *shuffle.Shuffle, task *memory.Task, p int, emit func([]byte, uint64)) error {
	r, err := s.NewReader(ctx, task, shuffle.ReaderOptions{Partitions: shuffle.Range{Start: p, End: p + 1}})
	if err != nil {
		return err
	}
	for r.Next() {
		emit(r.Key(), binary.BigEndian.Uint64(r.Value()))
	}
	return errors.Join(r.Err(), r.Close())
}
