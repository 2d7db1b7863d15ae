package main

import (
	"context"

	"github.com/lanrat/extsort"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
)

// lanratRecords turns the budget into a number of records a chunk, which is all
// that lanrat/extsort limits. One chunk fills, one is saved, and each worker sorts one.
func lanratRecords(t job.Trial, in *data.Source, out *data.Tally) error {
	const channelSize = 4096
	size, err := framedSize(t)
	if err != nil {
		return err
	}
	perRecord := size/int64(t.Data.N) + entrySize
	config := extsort.Config{
		ChunkSize:          int(max(1, t.Budget/perRecord/int64(t.Workers+2))),
		NumWorkers:         t.Workers,
		SortedChanBuffSize: channelSize,
		TempFilesDir:       t.TempDir,
	}

	input := make(chan entry, channelSize)
	go func() {
		defer close(input)
		var copies slab
		for range t.Data.N {
			input <- copies.copy(in.Next())
		}
	}()
	decode := func(framed []byte) (entry, error) { return newEntry(framed), nil }
	encode := func(e entry) ([]byte, error) { return e.framed, nil }
	sorter, output, errs := extsort.Generic(input, decode, encode, entryOrder(t.Data.Keys), &config)
	sorter.Sort(context.Background())
	for e := range output {
		out.Add(e.record())
	}
	return <-errs
}
