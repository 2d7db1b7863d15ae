// Sortparquet sorts a Parquet file, which may be larger than memory, into another.
//
//	sortparquet [-mib 64] [-desc] [-nulls-last] IN OUT COLUMN...
//
// Nulls come first unless -nulls-last is given. DuckDB's ORDER BY puts them last by default.
//
// Parquet's reader and writer are outside the sort's budget. read.go and write.go keep them
// small, by counting bytes rather than rows.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort"
)

func main() {
	log.SetFlags(0)
	mib := flag.Int64("mib", 64, "the sort's memory budget, in MiB")
	descending := flag.Bool("desc", false, "sort in descending order")
	nullsLast := flag.Bool("nulls-last", false, "put nulls last, as DuckDB does by default")
	flag.Parse()
	if flag.NArg() < 3 {
		log.Fatal("usage: sortparquet [-mib 64] [-desc] [-nulls-last] IN OUT COLUMN...")
	}
	var keys []arrowsort.Key
	for _, column := range flag.Args()[2:] {
		keys = append(keys, arrowsort.Key{Column: column, Descending: *descending, NullsLast: *nullsLast})
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := sortFile(ctx, flag.Arg(0), flag.Arg(1), keys, tungsort.Options{MemoryLimit: *mib << 20}); err != nil {
		log.Fatal(err)
	}
}

func sortFile(ctx context.Context, from, to string, keys []arrowsort.Key, opts tungsort.Options) (err error) {
	input, err := openFile(from)
	if err != nil {
		return fmt.Errorf("opening %s: %w", from, err)
	}
	defer func() { err = errors.Join(err, input.Close()) }()
	in, err := readFile(ctx, input)
	if err != nil {
		return fmt.Errorf("reading %s: %w", from, err)
	}
	defer in.Release()

	sorted, err := arrowsort.Sort(ctx, in, keys, opts)
	if err != nil {
		return err
	}
	defer sorted.Release()
	return writeFile(to, sorted)
}
