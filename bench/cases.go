package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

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
	Name    string
	Suite   string
	Title   string `json:",omitempty"` // its label in the summary and the chart
	Job     job.Job
	Goals   goals   `json:",omitempty"`
	Targets targets `json:",omitempty"`

	only   []string // the contenders, where they are not the usual ones
	once   bool     // one round is enough: its time is mostly sleep
	serial bool     // tungsort runs under the profiler, which gives its serial share
}

// goals says how many times faster than each other contender tungsort is to be.
type goals map[string]float64

// targets holds the bounds that tungsort's figures are to stay within.
type targets map[figure]float64

// contenders returns the names of those who do the case.
func (c benchCase) contenders() []string {
	if c.only != nil {
		return c.only
	}
	switch c.Job.Kind {
	case job.Pairs:
		return []string{"tungsort", "spark", "vqsort", "floor"}
	case job.Packed:
		return []string{"tungsort", "spark", "floor"}
	case job.Batches:
		return []string{"tungsort", "slices"}
	case job.Shuffle:
		return []string{"tungsort", "spark"}
	case job.Lines:
		return []string{"tungsort", "gnu", "duckdb"}
	}
	return []string{"tungsort", "spark", "lanrat"}
}

func uniform(n, size int) data.Set { return data.Set{Keys: data.Uniform, N: n, Size: size} }

func records(set data.Set, budget int64) job.Job {
	return job.Job{Kind: job.Records, Data: set, Budget: budget}
}

func lines(set data.Set, budget int64) job.Job {
	return job.Job{Kind: job.Lines, Data: set, Budget: budget}
}

func withWriters(j job.Job, writers int) job.Job {
	j.Writers = writers
	return j
}

func withWorkers(j job.Job, workers int) job.Job {
	j.Workers = workers
	return j
}

func withExtras(set data.Set, budget int64, extras job.Extras) job.Job {
	return job.Job{Kind: job.Records, Data: set, Budget: budget, Extras: extras}
}

func standard(n int) data.Set { return uniform(n, data.StandardSize) }

func integers(keys data.Keys) data.Set { return data.Set{Keys: keys, N: 30 * million, Size: 8} }

// scanned returns j with its input in columns, and a writer for each worker to scan them, as DuckDB's engine has.
func scanned(j job.Job) job.Job {
	j.Columns = true
	return withWriters(j, job.PerWorker)
}

func mapTask(set data.Set, partitions int, codec string) job.Job {
	return job.Job{Kind: job.Shuffle, Data: set, Budget: 128 * mib, Partitions: partitions, Codec: codec}
}

func headline() []benchCase {
	standard := standard(10 * million)
	besideEngine := []string{"tungsort", "tungsort-caller", "duckdb-engine"}
	besideGNU := []string{"tungsort", "gnu"}
	engines := func(name, title string, keys data.Keys, goal float64) benchCase {
		return benchCase{
			Name: "integers-" + name, Title: title, Goals: goals{"duckdb-engine": goal},
			Job: scanned(records(integers(keys), inMemory)), only: besideEngine,
		}
	}
	realistic := func(name, title string, set data.Set) benchCase {
		return benchCase{
			Name: name, Title: title + ", 64 MiB",
			Job: records(set, 64*mib), only: []string{"tungsort", "spark-huge", "duckdb-engine"},
		}
	}
	return []benchCase{{
		Name: "pairs", Title: "Pairs, one core", Goals: goals{"spark": 2.5, "vqsort": 2},
		Job: job.Job{Kind: job.Pairs, Data: uniform(10*million, 16)},
	}, {
		Name: "packed", Title: "Packed pointers, one core", Goals: goals{"spark": 1.5},
		Job: job.Job{Kind: job.Packed, Data: uniform(10*million, 8), Partitions: 2000},
	},
		engines("random", "Integers, random 64-bit", data.Uniform, 2.5),
		engines("shuffled", "Integers, shuffled", data.Shuffled, 2.5),
		engines("ascending", "Integers, ascending", data.Ascending, 1.2),
		engines("descending", "Integers, descending", data.Descending, 1.2),
		{
			Name: "integers-64m", Title: "Integers, 64 MiB", Targets: targets{spilled: 1},
			Job: scanned(records(integers(data.Uniform), 64*mib)), only: []string{"tungsort", "tungsort-caller"},
		}, {
			Name: "text", Title: "URLs, in memory",
			Job: withWriters(records(data.Set{Keys: data.URLs, N: 3 * million}, inMemory), job.PerWorker), only: besideEngine,
		},
		realistic("mixed", "Mixed sizes", data.Set{Keys: data.Mixed, N: 5 * million}),
		realistic("index", "Index keys", data.Set{Keys: data.Index, N: 5 * million}),
		realistic("pages", "Pages of 2,000 bytes", uniform(250_000, 2000)),
		{
			Name: "records-memory", Title: "Records, in memory", Goals: goals{"spark": 8},
			Job:  records(standard, inMemory),
			only: []string{"tungsort", "tungsort-1", "spark", "spark-huge", "slices", "floor"},
		}, {
			Name: "records-128m", Title: "Records, 128 MiB", Goals: goals{"spark": 8, "lanrat": 5}, Targets: targets{spilled: 1.05},
			Job: records(standard, 128*mib), only: []string{"tungsort", "tungsort-1", "spark", "spark-huge", "lanrat", "floor"},
		}, {
			Name: "records-16m", Title: "Records, 16 MiB", Goals: goals{"spark": 7}, Targets: targets{spilled: 1.05},
			Job: records(standard, 16*mib), only: []string{"tungsort", "spark"},
		}, {
			Name: "records-100", Title: "Sorts of 100 records", Goals: goals{"slices": 0.5},
			Job: job.Job{Kind: job.Batches, Data: uniform(2*million, data.StandardSize), Budget: 128 * mib},
		}, {
			Name: "lines-1g", Title: "Random lines, 128 MiB", Goals: goals{"gnu": 7.5, "duckdb": 2.5, "duckdb-unlimited": 2.5},
			Job:  lines(uniform(10*million, 100), 128*mib),
			only: []string{"tungsort", "gnu", "duckdb", "duckdb-unlimited"},
		}, {
			Name: "lines-paths", Title: "Paths, 64 MiB", Goals: goals{"gnu": 4.5}, Targets: targets{spilled: 0.35},
			Job: lines(data.Set{Keys: data.Paths, N: 3 * million}, 64*mib), only: []string{"tungsort", "gnu", "duckdb"},
		}, {
			Name: "lines-go-source", Title: "Go source lines, 16 MiB", Goals: goals{"gnu": 3.2},
			Job:  lines(data.Set{Keys: data.GoSource, N: 10 * million}, 16*mib), // the tree has fewer
			only: besideGNU,
		}, {
			Name: "lines-k2n", Title: "Lines by -k2,2n, 64 MiB", Goals: goals{"gnu": 8},
			Job: lines(data.Set{Keys: data.URLCounts, N: 3 * million}, 64*mib), only: besideGNU,
		}, {
			Name: "lines-n", Title: "Lines by -n, 128 MiB", Goals: goals{"duckdb-unlimited": 1.5},
			Job:  lines(data.Set{Keys: data.Decimals, N: 20 * million}, 128*mib),
			only: []string{"tungsort", "duckdb-unlimited"},
		}, {
			Name: "shuffle-200", Title: "Shuffle, 200 partitions", Goals: goals{"spark": 5},
			Job: mapTask(standard, 200, ""), only: []string{"tungsort", "tungsort-1", "spark", "spark-huge"},
		}, {
			Name: "shuffle-2000", Title: "Shuffle, 2,000 partitions", Goals: goals{"spark": 6.5},
			Job: mapTask(standard, 2000, ""),
		}, {
			Name: "shuffle-2000-lz4", Title: "Shuffle, 2,000 partitions, lz4", Goals: goals{"spark": 2},
			Job: mapTask(standard, 2000, "lz4"),
		},
	}
}

// sorterOptions sets each of the sorter's options beside a plain sort of the same records.
func sorterOptions() []benchCase {
	besidePlain := []string{"tungsort", "tungsort-plain"}
	besideDuckDB := []string{"tungsort", "tungsort-caller", "tungsort-plain", "duckdb-engine"}
	fold := func(name, title string, keys data.Keys, cpu float64, goals goals) benchCase {
		return benchCase{
			Name: "fold/" + name, Title: "Combine, " + title + ", 64 MiB", Goals: goals, Targets: targets{cpuOverPlain: cpu},
			Job: scanned(withExtras(data.Set{Keys: keys, N: 8 * million, Size: 32}, 64*mib, job.Extras{Fold: true})), only: besideDuckDB,
		}
	}
	top := func(name string, limit int, goals goals) benchCase {
		return benchCase{
			Name: "top/" + name, Title: "Limit " + humanize.Comma(int64(limit)) + ", 64 MiB", Goals: goals, Targets: targets{cpuOverPlain: 1.1},
			Job: scanned(withExtras(uniform(5*million, 16), 64*mib, job.Extras{Limit: limit})), only: besideDuckDB,
		}
	}
	compared := func(compare job.Compare) job.Job {
		return withWorkers(withExtras(standard(3*million), inMemory, job.Extras{Compare: compare}), 1)
	}
	return []benchCase{
		fold("1k", "1,000 groups", data.FewGroups, 1.15, goals{"duckdb-engine": 0.7}),
		fold("200k", "200,000 groups", data.SomeGroups, 0.6, goals{"duckdb-engine": 1.2}),
		fold("2m", "2 million groups", data.ManyGroups, 1.15, nil),
		top("100", 100, goals{"duckdb-engine": 0.7}),
		top("1m", million, nil),
		{
			Name: "compare/prefix", Title: "Compare with Prefix, one worker", Targets: targets{cpuOverPlain: 1.5},
			Job: compared(job.PrefixedComparator), only: besidePlain,
		}, {
			Name: "compare/alone", Title: "Compare alone, one worker", Goals: goals{"slices": 1},
			Job: compared(job.Comparator), only: []string{"tungsort", "tungsort-plain", "slices"},
		}, {
			Name: "scratch/encrypted", Title: "Encrypted scratch space, 128 MiB", Targets: targets{timeOverPlain: 1.25},
			Job: withExtras(standard(10*million), 128*mib, job.Extras{Scratch: job.Encrypted}), only: besidePlain,
		},
	}
}

// orders has the command sort by version, by floating-point number and by a column of a CSV file.
func orders() []benchCase {
	besideGNU := []string{"tungsort", "gnu"}
	return []benchCase{{
		Name: "orders/bed", Title: "BED lines by -k1,1V -k2,2n, 128 MiB", Goals: goals{"gnu": 6},
		Job: lines(data.Set{Keys: data.Intervals, N: 4 * million}, 128*mib), only: besideGNU,
	}, {
		Name: "orders/p-values", Title: "P-values by -g, 128 MiB", Goals: goals{"gnu": 6},
		Job: lines(data.Set{Keys: data.PValues, N: 3 * million}, 128*mib), only: besideGNU,
	}, {
		Name: "orders/csv", Title: "CSV by a quoted column, 128 MiB", Goals: goals{"duckdb": 4, "duckdb-unlimited": 4},
		Job:  lines(data.Set{Keys: data.Customers, N: 7_800_000}, 128*mib),
		only: []string{"tungsort", "duckdb", "duckdb-unlimited"},
	}}
}

// cores measures how the work spreads: over this machine's cores, over 16 workers
// whose cost is sleep, which needs no core, and as the share that cannot spread.
func cores() []benchCase {
	alone := []string{"tungsort"}
	parallel := withWriters(records(standard(10*million), 128*mib), job.PerWorker)
	sixteen := func(j job.Job, writers int) job.Job { return withWorkers(withWriters(j, writers), 16) }
	return []benchCase{{
		Name: "sweep/records", Title: "Records, writers and ranges, 128 MiB", Targets: targets{efficiency: 0.9},
		Job: parallel, only: sweep("tungsort"),
	}, {
		Name: "sweep/integers", Title: "Integers, writers and ranges, in memory", Targets: targets{efficiency: 0.9},
		Job: scanned(records(integers(data.Uniform), inMemory)), only: sweep("tungsort", "duckdb-engine"),
	}, {
		Name: "sweep/lines", Title: "The command, 128 MiB", Targets: targets{efficiency: 0.9},
		Job: lines(uniform(4*million, 100), 128*mib), only: sweep("tungsort", "gnu", "duckdb-unlimited"),
	}, {
		Name: "sleep/comparator", Title: "Sleeping comparator, writers and ranges", Goals: goals{"tungsort-1": 10}, Targets: targets{callerSpeedUp: 8},
		Job:  sixteen(withExtras(uniform(million, 400), 256*mib, job.Extras{Compare: job.SleepingComparator}), job.PerWorker),
		only: []string{"tungsort", "tungsort-caller", "tungsort-1"}, once: true,
	}, {
		Name: "sleep/scratch", Title: "Sleeping scratch space, one caller", Goals: goals{"tungsort-1": 8},
		Job:  sixteen(withExtras(uniform(2*million, 400), 256*mib, job.Extras{Scratch: job.SleepingScratch}), 0),
		only: []string{"tungsort", "tungsort-1"}, once: true,
	}, {
		Name: "serial/records", Title: "Records, writers and ranges", Targets: targets{serialShare: 0.03},
		Job: parallel, only: alone, serial: true,
	}, {
		Name: "serial/lines", Title: "The command, whole lines", Targets: targets{serialShare: 0.05},
		Job: lines(uniform(10*million, 100), 128*mib), only: alone, serial: true,
	}, {
		Name: "serial/lines-k2n", Title: "The command, -k2,2n", Targets: targets{serialShare: 0.05},
		Job: lines(data.Set{Keys: data.URLCounts, N: 3 * million}, 64*mib), only: alone, serial: true,
	}, {
		Name: "writers/64", Title: "64 writers, 16 workers, 16 MiB", Targets: targets{overBudget: 16},
		Job: sixteen(records(standard(10*million), 16*mib), 64), only: alone,
	}, {
		Name: "writers/16", Title: "16 writers and ranges, 16 workers, 128 MiB", Targets: targets{overBudget: 16, mergePasses: 1},
		Job: sixteen(records(standard(10*million), 128*mib), 16), only: alone,
	}}
}

// sweep returns each contender with 1, 2, 4 and so on workers, and with one for each core.
func sweep(names ...string) []string {
	var all []string
	for _, name := range names {
		for workers := 1; workers < runtime.GOMAXPROCS(0); workers *= 2 {
			all = append(all, fmt.Sprint(name, "-", workers))
		}
		all = append(all, name)
	}
	return all
}

// shapes varies the keys, the record size and the budget, one at a time. Large
// records come in smaller numbers, so that no data set is much over 200 MB.
func shapes() []benchCase {
	const n, size, budget = 2 * million, data.StandardSize, 128 * mib
	noLoss := goals{"spark": 1, "lanrat": 1, "gnu": 1, "duckdb": 1}
	var cases []benchCase
	add := func(name string, set data.Set, budget int64) {
		cases = append(cases,
			benchCase{Name: "records/" + name, Job: records(set, budget), Goals: noLoss},
			benchCase{Name: "lines/" + name, Job: lines(set, budget), Goals: noLoss})
	}
	for _, keys := range []data.Keys{
		data.Sorted, data.Reversed, data.NearlySorted, data.Sixteen, data.Zipf, data.Timestamps, data.URLs, data.Equal,
	} {
		add("keys/"+string(keys), data.Set{Keys: keys, N: n, Size: size}, budget)
	}
	add("size/8", uniform(n, 8), budget)
	add("size/1000", uniform(n/10, 1000), budget)
	add("budget/1m", uniform(n, size), mib)
	add("hurt/shared-prefix", data.Set{Keys: data.SharedPrefix, N: n / 40}, budget)
	add("hurt/last-byte", data.Set{Keys: data.LastByte, N: n / 10}, budget)
	add("hurt/prefixes", data.Set{Keys: data.Prefixes, N: n / 10}, budget)

	text := data.Set{Keys: data.Uniform, N: n, Size: size, Text: true}
	return append(cases, benchCase{
		Name: "records/payload/text-lz4", Goals: noLoss,
		Job:  job.Job{Kind: job.Records, Data: text, Budget: budget, Codec: "lz4"},
		only: []string{"tungsort", "spark"},
	})
}

var suites = map[string]func() []benchCase{
	"headline": headline, "options": sorterOptions, "orders": orders, "cores": cores, "shapes": shapes,
	"pipelines": pipelines, diskSuite: largerThanMemory,
}

const (
	defaultSuites = "headline,options,orders,pipelines,cores,shapes"
	allSuites     = diskSuite + "," + defaultSuites
)

// chooseCases returns the cases that the flags select, scaled, each with the contenders selected.
func chooseCases(o *options) ([]benchCase, error) {
	var chosen []benchCase
	for name := range strings.SplitSeq(o.suites, ",") {
		suite, ok := suites[name]
		if !ok {
			return nil, fmt.Errorf("unknown suite %q: choose from %s", name, allSuites)
		}
		for _, c := range suite() {
			all := slices.Clone(c.contenders())
			// Another checkout's worker would ignore what it does not know, and time some other work.
			if j := c.Job; o.baseline != "" && !c.serial && name != diskSuite && j.Writers == 0 && j.Extras == (job.Extras{}) {
				all = append(all, "baseline")
			}
			c.only = slices.DeleteFunc(all, func(contender string) bool {
				return !o.peers.MatchString(contender) || o.skip.MatchString(c.Name+":"+contender)
			})
			if len(c.only) > 0 && o.cases.MatchString(c.Name) {
				c.Suite = name
				if name == diskSuite {
					c.Job.Available = o.available
				}
				c.Job.Data.N = max(1, int(float64(c.Job.Data.N)*o.scale))
				chosen = append(chosen, c)
			}
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("no case in %s matches -cases %q, -peers %q and -skip %q", o.suites, &o.cases, &o.peers, &o.skip)
	}
	return chosen, nil
}
