package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// parquetJob times the sortparquet example and DuckDB as whole processes, in turns. Each
// sorts a file as DuckDB writes them into another, with its default memory.
func (b *bench) parquetJob(ctx context.Context, w io.Writer) error {
	if b.duckdb == "" {
		return errors.New("the parquet job needs DuckDB")
	}
	program := filepath.Join(b.dir, "sortparquet.exe")
	build := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/tungsort/tungsort/arrowsort/examples/sortparquet")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building sortparquet: %w: %s", err, out)
	}
	if _, err := b.runDuckDB(ctx, "COPY (FROM 'lineitem.parquet') TO 'in.parquet';"); err != nil {
		return err
	}
	ours := func() error {
		cmd := exec.CommandContext(ctx, program, "in.parquet", "ours.parquet", b.key)
		cmd.Dir, cmd.Stderr, cmd.Env = b.dir, os.Stderr, append(os.Environ(), fmt.Sprint("GOMAXPROCS=", b.workers))
		return cmd.Run()
	}
	theirs := func() error {
		_, err := b.runDuckDB(ctx, "COPY (FROM 'in.parquet' ORDER BY "+b.key+") TO 'theirs.parquet';")
		return err
	}
	if err := b.race(w, "parquet", []*entry{timed("sortparquet, at 64 MiB", ours), timed("DuckDB, COPY with ORDER BY", theirs)}); err != nil {
		return err
	}
	out, err := b.runDuckDB(ctx, `SELECT count(DISTINCT total) FROM (
		SELECT sum(hash(file_row_number, *COLUMNS('^l_'))) AS total FROM read_parquet('ours.parquet', file_row_number = true) UNION ALL
		SELECT sum(hash(rank, *COLUMNS('^l_'))) FROM (SELECT row_number() OVER (ORDER BY `+b.key+`, l_orderkey, l_linenumber) - 1 AS rank, * FROM 'in.parquet'));`)
	if err == nil && string(out) != "1\n" {
		err = errors.New("sortparquet's output is not DuckDB's")
	}
	return err
}

// timed returns an entry for the whole of f.
func timed(name string, f func() error) *entry {
	return &entry{name: name, run: func() (time.Duration, error) {
		start := time.Now()
		err := f()
		return time.Since(start), err
	}}
}

// writeParquet hands the table to the peers.
func writeParquet(path string, table []arrow.RecordBatch) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	quick := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithStats(false), parquet.WithStoreDecimalAsInteger(true))
	w, err := pqarrow.NewFileWriter(schema, f, quick, pqarrow.DefaultWriterProps())
	if err != nil {
		return errors.Join(err, f.Close())
	}
	for i := 0; i < len(table) && err == nil; i++ {
		err = w.Write(table[i])
	}
	return errors.Join(err, w.Close()) // This closes f too.
}
