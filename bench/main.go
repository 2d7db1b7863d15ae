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
	"syscall"
	"time"
)

// options holds the flags.
type options struct {
	suites       string
	cases, peers regexp.Regexp
	rounds       int
	scale        float64
	timeout      time.Duration
	work         string
	json         string
	chart        string
	profile      string
	list         bool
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
	flags.StringVar(&o.suites, "suites", "headline,shapes,scale", "the suites to run")
	flags.TextVar(&o.cases, "cases", everything, "run the cases whose names match this `regexp`")
	flags.TextVar(&o.peers, "peers", everything, "run the contenders whose names match this `regexp`")
	flags.IntVar(&o.rounds, "rounds", 3, "how many times each contender runs in each case")
	flags.Float64Var(&o.scale, "scale", 1, "multiply the number of records, and not the budgets, by this")
	flags.DurationVar(&o.timeout, "timeout", 5*time.Minute, "give up on a contender's process after this long")
	flags.StringVar(&o.work, "work", filepath.Join(cache, "tungsort-bench"), "the `directory` for data sets, programs, spills and outputs")
	flags.StringVar(&o.json, "json", "results.json", "the `file` of results")
	flags.StringVar(&o.chart, "chart", "", "run nothing, and draw the results in -json to this SVG `file`")
	flags.StringVar(&o.profile, "profile", "", "run only tungsort on one case, and write its CPU profile to this `file`")
	flags.BoolVar(&o.list, "list", false, "run nothing, and list the chosen cases")
	quick := flags.Bool("quick", false, "default to -suites headline -rounds 1 -scale 0.3")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if *quick {
		o.suites, o.rounds, o.scale = "headline", 1, 0.3
		if err := flags.Parse(args); err != nil { // what the user gave wins
			return nil, err
		}
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q: choose cases with -cases", flags.Arg(0))
	case o.rounds < 1:
		return nil, fmt.Errorf("-rounds is %d, and must be at least 1", o.rounds)
	case !(o.scale > 0):
		return nil, fmt.Errorf("-scale is %v, and must be above 0", o.scale)
	}
	var err error
	o.work, err = filepath.Abs(o.work)
	return o, err
}

func run(ctx context.Context, args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if o.chart != "" {
		return drawChart(o.json, o.chart)
	}
	cases, err := chooseCases(o)
	if err != nil {
		return err
	}
	if o.list {
		for _, c := range cases {
			fmt.Printf("%-28s %s\n", c.Name, describe(c.Job))
		}
		return nil
	}
	h, err := newHarness(ctx, o)
	if err != nil {
		return err
	}
	if o.profile != "" {
		return h.profileCase(ctx, cases)
	}

	r := report{Date: time.Now().UTC().Format(time.DateOnly), Machine: machine(), Rounds: o.rounds, Scale: o.scale}
	r.printHeading(os.Stdout)
	var faults error
	for _, c := range cases {
		result, err := h.runCase(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		r.Cases, r.Peers = append(r.Cases, result), h.found
		result.print(os.Stdout)
		if err := r.save(o.json); err != nil {
			return err
		}
		faults = errors.Join(faults, result.fault())
	}
	r.printSummary(os.Stdout)
	return faults
}
