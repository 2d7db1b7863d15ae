package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

//go:embed time_polars.py
var polarsScript string

// startPolars returns once Polars has the table in its memory.
func (b *bench) startPolars(ctx context.Context) (err error) {
	cmd := exec.CommandContext(ctx, b.python, "-c", polarsScript, b.key)
	cmd.Env = append(os.Environ(), fmt.Sprint("POLARS_MAX_THREADS=", b.workers))
	if b.polars, err = b.startPeer(cmd); err == nil {
		b.polars.version, err = b.polars.ask("version")
	}
	if err != nil {
		return fmt.Errorf("running Polars: %w; pass -python= to go without it", err)
	}
	return nil
}

// polarsEntries returns Polars's ways to do a job. It fails unless the keys come in the wanted order.
func (b *bench) polarsEntries(limit int, want *summary) (entries []*entry, err error) {
	ways, err := b.polars.ask(fmt.Sprint("ways ", limit))
	if err != nil {
		return nil, err
	}
	for way := range strings.SplitSeq(ways, "\n") {
		sum, err := b.polars.ask(fmt.Sprintf("sum %d %s", limit, way)) // This warms up too.
		if err != nil {
			return nil, err
		}
		if sum != fmt.Sprint(want.keys) {
			return nil, fmt.Errorf("the order of Polars, %s, is not arrowsort's", way)
		}
		entries = append(entries, &entry{name: fmt.Sprintf("Polars %s, %s", b.polars.version, way), run: func() (time.Duration, error) {
			seconds, err := b.polars.ask(fmt.Sprintf("time %d %s", limit, way))
			if err != nil {
				return 0, err
			}
			return time.ParseDuration(seconds + "s")
		}})
	}
	return entries, nil
}
