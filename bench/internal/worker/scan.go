package main

import (
	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
)

// addToWriter adds a part of the input.
func addToWriter(w *tungsort.Writer, t job.Trial, in data.Part) (err error) {
	switch {
	case !t.Columns:
		for i := 0; i < in.N && err == nil; i++ {
			err = w.Add(in.Next())
		}
	case t.Limit > 0:
		err = addWanted(w, in.Rows())
	default:
		rows := in.Rows()
		for i := 0; i < in.N && err == nil; i++ {
			err = w.Add(rows.Key(i), rows.Value(i))
		}
	}
	return err
}

// addToSorter is addToWriter for one caller. An interface that served both would add a call to every record.
func addToSorter(s *tungsort.Sorter, t job.Trial, in data.Part) (err error) {
	switch {
	case !t.Columns:
		for i := 0; i < in.N && err == nil; i++ {
			err = s.Add(in.Next())
		}
	case t.Limit > 0:
		err = addWanted(s, in.Rows())
	default:
		rows := in.Rows()
		for i := 0; i < in.N && err == nil; i++ {
			err = s.Add(rows.Key(i), rows.Value(i))
		}
	}
	return err
}

// A chooser is a Sorter or a Writer.
type chooser interface {
	Wants(key []byte) bool
	Add(key, value []byte) error
}

// scanBlock is how many rows a scan asks about at once.
const scanBlock = 64

// addWanted scans a table for a top N. It finds the least key of each block, and skips the block
// if that is not wanted. Otherwise it asks about each key, and touches only the values of those that are.
func addWanted(to chooser, rows data.Table) error {
	least := make([]byte, 8)
	for from := 0; from < rows.Len(); from += scanBlock {
		end := min(from+scanBlock, rows.Len())
		rows.PutLeastKey(least, from, end)
		if !to.Wants(least) {
			continue
		}
		for i := from; i < end; i++ {
			if !to.Wants(rows.Key(i)) {
				continue
			}
			if err := to.Add(rows.Key(i), rows.Value(i)); err != nil {
				return err
			}
		}
	}
	return nil
}
