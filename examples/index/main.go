// Index prints an inverted index of a tree of Go files: a line for each
// identifier, with the files that it occurs in. The default tree is Go's own.
//
//	index [-memory MiB] [directory]
package main

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"go/build"
	"go/scanner"
	"go/token"
	"io"
	"io/fs"
	"iter"
	"log"
	"os"
	"path"
	"path/filepath"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/sortkey"
)

func main() {
	log.SetFlags(0)
	mib := flag.Int64("memory", 16, "the sorter's budget in `MiB`")
	flag.Parse()
	dir := filepath.Join(build.Default.GOROOT, "src")
	if flag.NArg() > 0 {
		dir = flag.Arg(0)
	}
	stats, err := index(context.Background(), os.Stdout, os.DirFS(dir), *mib<<20)
	if err != nil {
		log.Fatalf("indexing %s: %v", dir, err)
	}
	log.Printf("%d occurrences, %d runs spilled", stats.Records, stats.Runs)
}

// index sorts the (identifier, file) pairs of a tree, and writes them to w.
func index(ctx context.Context, w io.Writer, tree fs.FS, budget int64) (tungsort.Stats, error) {
	// The pair is the whole key, so Unique drops the repeats within a file.
	s, err := tungsort.New(ctx, tungsort.Options{MemoryLimit: budget, Unique: true})
	if err != nil {
		return tungsort.Stats{}, err
	}
	defer s.Close()

	if err := addTree(s, tree); err != nil {
		return s.Stats(), err
	}
	it, err := s.Sorted()
	if err != nil {
		return s.Stats(), err
	}
	err = writeIndex(w, it)
	return s.Stats(), err
}

// addTree adds a key for each identifier of each Go file.
func addTree(s *tungsort.Sorter, tree fs.FS) error {
	var key []byte // Add copies, so one buffer serves every record.
	return fs.WalkDir(tree, ".", func(file string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || path.Ext(file) != ".go" {
			return err
		}
		src, err := fs.ReadFile(tree, file)
		if err != nil {
			return err
		}
		for name := range identifiers(src) {
			key = sortkey.AppendString(key[:0], name, sortkey.Asc)
			key = sortkey.AppendString(key, file, sortkey.Asc)
			if err := s.Add(key, nil); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
		return nil
	})
}

// identifiers yields the identifiers of a Go file, passing over syntax errors.
func identifiers(src []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile("", -1, len(src)), src, nil, 0)
		for {
			_, tok, text := s.Scan()
			if tok == token.EOF || tok == token.IDENT && !yield(text) {
				return
			}
		}
	}
}

// writeIndex gathers sorted pairs into one line of tab-separated fields for each
// identifier.
func writeIndex(w io.Writer, pairs *tungsort.Iterator) error {
	out := bufio.NewWriter(w) // Its first error sticks, and Flush returns it.
	var name, file, last []byte
	for key := range pairs.All() {
		d := sortkey.NewDecoder(key)
		name = d.Bytes(name[:0], sortkey.Asc)
		file = d.Bytes(file[:0], sortkey.Asc)
		if err := d.Finish(); err != nil {
			return err
		}
		if !bytes.Equal(name, last) {
			if last != nil {
				fmt.Fprintln(out)
			}
			fmt.Fprintf(out, "%s", name)
			last = append(last[:0], name...)
		}
		fmt.Fprintf(out, "\t%s", file)
	}
	if err := pairs.Err(); err != nil {
		return err
	}
	if last != nil {
		fmt.Fprintln(out)
	}
	return out.Flush()
}
