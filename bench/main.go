// Bench runs tungsort and its peers side by side, checks every output, and reports
// medians, ratios and peak resident memory. Run it in its own directory:
//
//	go run . -quick
//
// README.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tungsort/tungsort/bench/internal/host"
)

// options holds the flags.
type options struct {
	suites                  string
	cases, peers, skip      regexp.Regexp
	rounds, peerRounds      int
	scale                   float64
	available               int64
	warmUp, full            bool
	baseline                string
	timeout                 time.Duration
	work                    string
	json                    string
	chart, docs             string
	profile                 string
	list, generate, summary bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseOptions(args []string) (*options, error) {
	cache, _ := os.UserCacheDir() // without one, the work directory is made here
	o, everything := new(options), regexp.MustCompile("")
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.suites, "suites", defaultSuites, "the suites to run; "+diskSuite+" takes most of the machine's memory, and runs only if named")
	available := flags.String("available", "1.2GB", "the `size` of the memory that the "+diskSuite+" suite leaves available")
	flags.TextVar(&o.cases, "cases", everything, "run the cases whose names match this `regexp`")
	flags.TextVar(&o.peers, "peers", everything, "run the contenders whose names match this `regexp`")
	flags.TextVar(&o.skip, "skip", regexp.MustCompile("^$"), "leave out each CASE:CONTENDER that matches this `regexp`")
	flags.IntVar(&o.rounds, "rounds", 3, "how many times each contender runs in each case")
	flags.IntVar(&o.peerRounds, "peer-rounds", 0, "run other projects' programs at most this many times (default -rounds)")
	flags.BoolVar(&o.warmUp, "warm-up", false, "have Go contenders do the whole job once before the timing, even if it spills")
	flags.StringVar(&o.baseline, "baseline", "", "add tungsort from the checkout in this `directory` as a contender")
	flags.Float64Var(&o.scale, "scale", 1, "multiply the number of records, and not the budgets, by this")
	flags.DurationVar(&o.timeout, "timeout", 5*time.Minute, "give up on a contender's process after this long")
	flags.StringVar(&o.work, "work", filepath.Join(cache, "tungsort-bench"), "the `directory` for data sets, programs, spills and outputs")
	flags.StringVar(&o.json, "json", "results.json", "the `file` of results; -summary, -chart and -docs take several, with commas between")
	flags.StringVar(&o.chart, "chart", "", "run nothing, and draw the results in -json to this SVG `file`")
	flags.StringVar(&o.docs, "docs", "", "run nothing, and put the results in -json into the tables of this Markdown `file` and the chart beside it")
	flags.StringVar(&o.profile, "profile", "", "run only tungsort on one case, and write its CPU profile to this `file`")
	flags.BoolVar(&o.list, "list", false, "run nothing, and list the chosen cases and their contenders")
	flags.BoolVar(&o.generate, "generate", false, "run nothing, and generate the chosen cases' data sets")
	flags.BoolVar(&o.summary, "summary", false, "run nothing, and print the summary of the results in -json")
	quick := flags.Bool("quick", false, "default to -suites headline -rounds 1 -scale 0.3")
	flags.BoolVar(&o.full, "full", false, "default to every suite and -peer-rounds 1, and give the disk and shapes suites one round")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if o.full {
		o.suites, o.peerRounds = allSuites, 1
	}
	if *quick {
		o.suites, o.rounds, o.scale = "headline", 1, 0.3
	}
	if err := flags.Parse(args); err != nil { // what the user gave wins
		return nil, err
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q: choose cases with -cases", flags.Arg(0))
	case o.rounds < 1:
		return nil, fmt.Errorf("-rounds is %d, and must be at least 1", o.rounds)
	case o.peerRounds < 0:
		return nil, fmt.Errorf("-peer-rounds is %d, and must not be negative", o.peerRounds)
	case !(o.scale > 0):
		return nil, fmt.Errorf("-scale is %v, and must be above 0", o.scale)
	}
	bytes, err := humanize.ParseBytes(*available)
	if o.available = int64(bytes); err != nil || o.available < host.LeastAvailable {
		return nil, fmt.Errorf("-available is %q, and must be a size of at least %s", *available, humanize.Bytes(uint64(host.LeastAvailable)))
	}
	o.work, err = filepath.Abs(o.work)
	return o, err
}

func run(ctx context.Context, args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if o.chart != "" || o.docs != "" || o.summary {
		return present(o)
	}
	cases, err := chooseCases(o)
	if err != nil {
		return err
	}
	if o.list {
		for _, c := range cases {
			fmt.Printf("%-28s %s: %s\n", c.Name, describe(c.Job), strings.Join(c.contenders(), " "))
		}
		return nil
	}
	if o.generate {
		return generateAll(ctx, filepath.Join(o.work, "data"), cases)
	}
	h, err := newHarness(ctx, o)
	if err != nil {
		return err
	}
	defer h.releaseMemory()
	if o.profile != "" {
		return h.profileCase(ctx, cases)
	}

	r := report{Date: time.Now().UTC().Format(time.DateOnly), Machine: machine(), Rounds: o.rounds, PeerRounds: o.peerRounds, Scale: o.scale}
	r.printHeading(os.Stdout)
	var faults error
	for _, c := range cases {
		start := time.Now()
		result, err := h.runCase(ctx, c)
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", c.Name, err)
			faults = errors.Join(faults, fmt.Errorf("%s: %w", c.Name, err))
			if ctx.Err() != nil {
				return faults
			}
			continue
		}
		fmt.Fprintf(os.Stderr, "%s took %.0f s\n", c.Name, time.Since(start).Seconds())
		r.Cases, r.Peers = append(r.Cases, result), h.found
		result.print(os.Stdout)
		if err := r.save(o.json); err != nil {
			return err
		}
		faults = errors.Join(faults, result.fault())
	}
	r.printSummary(os.Stdout)
	r.printMisses(os.Stdout)
	return faults
}

// present prints or draws the results of earlier runs.
func present(o *options) error {
	r, err := loadReports(strings.Split(o.json, ","))
	if err != nil {
		return err
	}
	if o.summary {
		r.printSummary(os.Stdout)
		r.printMisses(os.Stdout)
	}
	if o.docs != "" {
		if err := r.updateDocs(o.docs); err != nil {
			return err
		}
	}
	if o.chart != "" {
		return r.drawChart(o.chart)
	}
	return nil
}
