package main

import (
	"fmt"
	"strings"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
)

const (
	mib      = 1 << 20
	inMemory = 4096 * mib // a budget that every data set given it fits in
	million  = 1_000_000
)

// A benchCase is a job, who does it, and what tungsort aims for.
type benchCase struct {
	Name  string
	Title string `json:",omitempty"` // its label in the chart; without one it is not drawn
	Job   job.Job
	Goals goals  `json:",omitempty"`
	Base  string `json:",omitempty"` // an earlier case that this one's growth is measured from

	only []string // the contenders, where they are not the usual ones
}

// goals says how many times faster than each peer tungsort is to be.
type goals map[string]float64

// contenders returns the names of those who do the case.
func (c benchCase) contenders() []string {
	if c.only != nil {
		return c.only
	}
	switch c.Job.Kind {
	case job.Pairs:
		return []string{"tungsort", "spark", "vqsort", "slices", "floor"}
	case job.Packed:
		return []string{"tungsort", "spark", "floor"}
	case job.Batches:
		return []string{"tungsort", "slices"}
	case job.Shuffle:
		return []string{"tungsort", "tungsort-1", "spark", "floor"}
	case job.Lines:
		return []string{"tungsort", "tungsort-1", "gnu", "duckdb", "floor"}
	}
	if c.Job.Budget == inMemory {
		return []string{"tungsort", "tungsort-1", "spark", "lanrat", "slices", "floor"}
	}
	return []string{"tungsort", "tungsort-1", "spark", "lanrat", "floor"}
}

func uniform(n, size int) data.Set { return data.Set{Keys: data.Uniform, N: n, Size: size} }

func records(set data.Set, budget int64) job.Job {
	return job.Job{Kind: job.Records, Data: set, Budget: budget}
}

func lines(set data.Set, budget int64) job.Job {
	return job.Job{Kind: job.Lines, Data: set, Budget: budget}
}

func headline() []benchCase {
	standard := uniform(10*million, data.StandardSize)
	shuffle := func(partitions int, codec string) job.Job {
		return job.Job{Kind: job.Shuffle, Data: standard, Budget: 128 * mib, Partitions: partitions, Codec: codec}
	}
	return []benchCase{{
		Name: "pairs", Title: "Pairs, one core", Goals: goals{"spark": 2.5, "vqsort": 2},
		Job: job.Job{Kind: job.Pairs, Data: uniform(10*million, 16)},
	}, {
		Name: "packed", Title: "Packed pointers, one core", Goals: goals{"spark": 1.5},
		Job: job.Job{Kind: job.Packed, Data: uniform(10*million, 8), Partitions: 2000},
	}, {
		Name: "records-memory", Title: "Records, in memory", Goals: goals{"spark": 6},
		Job:  records(standard, inMemory),
		only: []string{"tungsort", "tungsort-1", "spark", "slices", "floor"},
	}, {
		Name: "records-128m", Title: "Records, 128 MiB", Goals: goals{"spark": 5, "lanrat": 5},
		Job: records(standard, 128*mib),
	}, {
		Name: "records-16m", Title: "Records, 16 MiB", Goals: goals{"spark": 4},
		Job: records(standard, 16*mib),
	}, {
		Name: "records-100", Goals: goals{"slices": 0.5},
		Job: job.Job{Kind: job.Batches, Data: uniform(2*million, data.StandardSize), Budget: 128 * mib},
	}, {
		Name: "lines-1g", Title: "Random lines, 128 MiB", Goals: goals{"gnu": 5, "duckdb": 2.5, "duckdb-unlimited": 2.5},
		Job:  lines(uniform(10*million, 100), 128*mib),
		only: []string{"tungsort", "tungsort-1", "gnu", "duckdb", "duckdb-unlimited", "floor"},
	}, {
		Name: "lines-urls", Title: "URLs, 64 MiB", Goals: goals{"gnu": 3},
		Job: lines(data.Set{Keys: data.URLs, N: 3 * million}, 64*mib),
	}, {
		Name: "lines-go-source", Title: "Go source lines, 16 MiB", Goals: goals{"gnu": 2.5},
		Job: lines(data.Set{Keys: data.GoSource, N: 10 * million}, 16*mib), // the tree has fewer
	}, {
		Name: "lines-k2n", Title: "Lines by -k2,2n, 64 MiB", Goals: goals{"gnu": 4},
		Job: job.Job{Kind: job.Lines, Data: data.Set{Keys: data.URLCounts, N: 3 * million}, Budget: 64 * mib, ByCount: true},
	}, {
		Name: "shuffle-200", Title: "Shuffle, 200 partitions", Goals: goals{"spark": 3},
		Job: shuffle(200, ""),
	}, {
		Name: "shuffle-2000", Title: "Shuffle, 2,000 partitions", Goals: goals{"spark": 4},
		Job: shuffle(2000, ""),
	}, {
		Name: "shuffle-2000-lz4", Title: "Shuffle, 2,000 partitions, lz4", Goals: goals{"spark": 2},
		Job: shuffle(2000, "lz4"),
	}}
}

// shapes varies the keys, the record size and the budget, one at a time. Large
// records come in smaller numbers, so that no data set is much over 200 MB.
func shapes() []benchCase {
	const n, size, budget = 2 * million, data.StandardSize, 128 * mib
	noLoss := goals{"spark": 1, "lanrat": 1, "slices": 1, "gnu": 1, "duckdb": 1}
	var cases []benchCase
	add := func(name string, set data.Set, budget int64) {
		cases = append(cases,
			benchCase{Name: "records/" + name, Job: records(set, budget), Goals: noLoss},
			benchCase{Name: "lines/" + name, Job: lines(set, budget), Goals: noLoss})
	}
	for _, keys := range []data.Keys{
		data.Uniform, data.Sorted, data.Reversed, data.NearlySorted, data.Sixteen,
		data.Zipf, data.Timestamps, data.URLs, data.GoSource, data.Equal,
	} {
		add("keys/"+string(keys), data.Set{Keys: keys, N: n, Size: size}, budget)
	}
	add("size/8", uniform(n, 8), budget)
	add("size/16", uniform(n, 16), budget)
	add("size/1000", uniform(n/10, 1000), budget)
	add("budget/memory", uniform(n, size), inMemory)
	add("budget/16m", uniform(n, size), 16*mib)
	add("budget/1m", uniform(n, size), mib)
	add("hurt/shared-prefix", data.Set{Keys: data.SharedPrefix, N: n / 40}, budget)
	add("hurt/last-byte", data.Set{Keys: data.LastByte, N: n / 10}, budget)
	add("hurt/prefixes", data.Set{Keys: data.Prefixes, N: n / 10}, budget)

	text := data.Set{Keys: data.Uniform, N: n, Size: size, Text: true}
	return append(cases, benchCase{
		Name: "records/payload/text-lz4", Goals: noLoss,
		Job:  job.Job{Kind: job.Records, Data: text, Budget: budget, Codec: "lz4"},
		only: []string{"tungsort", "tungsort-1", "spark", "floor"},
	})
}

func scale() []benchCase {
	only := []string{"tungsort", "floor"}
	return []benchCase{
		{Name: "scale/records-1g", only: only, Job: records(uniform(10*million, data.StandardSize), 128*mib)},
		{Name: "scale/records-10g", only: only, Job: records(uniform(100*million, data.StandardSize), 128*mib), Base: "scale/records-1g"},
		{Name: "scale/lines-1g", only: only, Job: lines(uniform(10*million, 100), 128*mib)},
		{Name: "scale/lines-10g", only: only, Job: lines(uniform(100*million, 100), 128*mib), Base: "scale/lines-1g"},
	}
}

// chooseCases returns the cases that the flags select, scaled, each with the contenders selected.
func chooseCases(o *options) ([]benchCase, error) {
	suites := map[string]func() []benchCase{"headline": headline, "shapes": shapes, "scale": scale}
	var chosen []benchCase
	for name := range strings.SplitSeq(o.suites, ",") {
		suite, ok := suites[name]
		if !ok {
			return nil, fmt.Errorf("unknown suite %q: choose from headline, shapes and scale", name)
		}
		for _, c := range suite() {
			var only []string
			for _, contender := range c.contenders() {
				if o.peers.MatchString(contender) {
					only = append(only, contender)
				}
			}
			if only != nil && o.cases.MatchString(c.Name) {
				c.only = only
				c.Job.Data.N = max(1, int(float64(c.Job.Data.N)*o.scale))
				chosen = append(chosen, c)
			}
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("no case in %s matches -cases %q and -peers %q", o.suites, &o.cases, &o.peers)
	}
	return chosen, nil
}
