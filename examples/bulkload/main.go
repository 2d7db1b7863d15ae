// Bulkload reads lines of a key, a tab and a value in any order, and loads them
// into the bucket "data" of a bbolt database. The last value of a key wins.
//
// In key order, each transaction touches only the right edge of the B+tree, and
// pages can be filled to the brim.
//
//	bulkload [-memory MiB] database < input
package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/tungsort/tungsort"
	bolt "go.etcd.io/bbolt"
)

const (
	bucketName = "data"
	// batchSize bounds the bytes of keys and values in one transaction, which
	// bbolt holds on the heap.
	batchSize = 1 << 20
)

func main() {
	log.SetFlags(0)
	mib := flag.Int64("memory", 64, "the sorter's budget in `MiB`")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: bulkload [-memory MiB] database < input")
	}
	db, err := bolt.Open(flag.Arg(0), 0o600, nil)
	if err != nil {
		log.Fatal(err)
	}
	stats, err := load(context.Background(), db, os.Stdin, *mib<<20)
	if err := errors.Join(err, db.Close()); err != nil {
		log.Fatal(err)
	}
	log.Printf("%d lines, %d runs spilled", stats.Records, stats.Runs)
}

// load sorts the lines of r into db.
func load(ctx context.Context, db *bolt.DB, r io.Reader, budget int64) (tungsort.Stats, error) {
	s, err := tungsort.New(ctx, tungsort.Options{
		MemoryLimit: budget,
		// Values of a key are folded in the order of Add, so this keeps the last.
		Combine: func(_, acc, value []byte) []byte { return append(acc[:0], value...) },
	})
	if err != nil {
		return tungsort.Stats{}, err
	}
	defer s.Close()

	if err := addLines(s, r); err != nil {
		return s.Stats(), err
	}
	it, err := s.Sorted()
	for more := true; more && err == nil; {
		err = db.Update(func(tx *bolt.Tx) (err error) {
			more, err = putBatch(tx, it)
			return err
		})
	}
	return s.Stats(), err
}

// addLines adds a record for each line.
func addLines(s *tungsort.Sorter, r io.Reader) error {
	lines := bufio.NewScanner(r)
	for n := 1; lines.Scan(); n++ {
		key, value, ok := bytes.Cut(lines.Bytes(), []byte("\t"))
		if !ok || len(key) == 0 || len(key) > bolt.MaxKeySize {
			return fmt.Errorf("line %d: want a key of 1 to %d bytes, a tab and a value", n, bolt.MaxKeySize)
		}
		if err := s.Add(key, value); err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
	return lines.Err()
}

// putBatch stores the next batch of records, and reports whether more may follow.
func putBatch(tx *bolt.Tx, records tungsort.Records) (more bool, err error) {
	b, err := tx.CreateBucketIfNotExists([]byte(bucketName))
	if err != nil {
		return false, err
	}
	b.FillPercent = 1
	for size := 0; size < batchSize; {
		if !records.Next() {
			return false, records.Err()
		}
		// The sorter's bytes last until Next, but bbolt needs them until the commit.
		key, value := bytes.Clone(records.Key()), bytes.Clone(records.Value())
		if err := b.Put(key, value); err != nil {
			return false, err
		}
		size += len(key) + len(value)
	}
	return true, nil
}
