package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tungsort/tungsort/bench/internal/job"
)

// A report is the results of one run, as the JSON file holds them.
type report struct {
	Date    string
	Machine string
	Rounds  int
	Scale   float64
	Peers   map[string]peerStatus
	Cases   []caseResult
}

type peerStatus struct {
	Title   string
	Version string `json:",omitempty"`
	Missing string `json:",omitempty"` // why it cannot run
	Install string `json:",omitempty"`
}

type caseResult struct {
	benchCase
	Results []*contenderResult
}

type contenderResult struct {
	Name, Title    string
	Problem        string    `json:",omitempty"` // why there are no figures
	Seconds        []float64 `json:",omitempty"` // one for each round
	Median         float64   `json:",omitempty"`
	NsPerRecord    float64   `json:",omitempty"`
	PeakResident   int64     `json:",omitempty"` // bytes, the most in any round
	Ratio          float64   `json:",omitempty"` // Median over tungsort's
	RatioOneWorker float64   `json:",omitempty"` // Median over tungsort's with one worker
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// timed returns a contender's result, or nil if it has no time.
func (c caseResult) timed(name string) *contenderResult {
	for _, r := range c.Results {
		if r.Name == name && r.Seconds != nil {
			return r
		}
	}
	return nil
}

// summarize works out medians and ratios.
func (c caseResult) summarize() {
	for _, r := range c.Results {
		if r.Seconds != nil {
			r.Median = median(r.Seconds)
			r.NsPerRecord = r.Median * 1e9 / float64(c.Job.Data.N)
		}
	}
	for _, r := range c.Results {
		if all := c.timed("tungsort"); all != nil {
			r.Ratio = r.Median / all.Median
		}
		if one := c.timed("tungsort-1"); one != nil {
			r.RatioOneWorker = r.Median / one.Median
		}
	}
}

// fault returns an error if tungsort failed or gave a wrong output. A peer's trouble is only reported.
func (c caseResult) fault() error {
	for _, r := range c.Results {
		if ours(r.Name) && r.Problem != "" {
			return fmt.Errorf("%s: %s %s", c.Name, r.Name, r.Problem)
		}
	}
	return nil
}

// verdict says whether tungsort met the case's goal against r, if there is one.
func (c caseResult) verdict(r *contenderResult) string {
	goal, ok := c.Goals[r.Name]
	switch {
	case !ok || r.Ratio == 0:
		return ""
	case r.Ratio < goal:
		return fmt.Sprintf("%g×: **missed**", goal)
	}
	return fmt.Sprintf("%g×: met", goal)
}

func describe(j job.Job) string {
	parts := []string{fmt.Sprintf("%s %s", humanize.Comma(int64(j.Data.N)), j.Kind), string(j.Data.Keys) + " keys"}
	switch j.Kind {
	case job.Packed:
		parts[0] += " pointers"
	case job.Shuffle:
		parts[0] = humanize.Comma(int64(j.Data.N)) + " records in one map task"
	case job.Batches:
		parts[0] = fmt.Sprintf("%s records in sorts of %d", humanize.Comma(int64(j.Data.N)), job.BatchSize)
	}
	if j.Data.Keys.Numeric() {
		parts = append(parts, fmt.Sprintf("%d bytes each", j.Data.Size))
	}
	if j.Partitions > 0 {
		parts = append(parts, humanize.Comma(int64(j.Partitions))+" partitions")
	}
	if j.Budget > 0 {
		parts = append(parts, fmt.Sprintf("budget %d MiB", j.Budget/mib))
	}
	if j.Codec != "" {
		parts = append(parts, j.Codec)
	}
	if j.ByCount {
		parts = append(parts, "-k2,2n")
	}
	return strings.Join(parts, ", ")
}

func times(ratio float64) string {
	if ratio == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f×", ratio)
}

func mebibytes(n int64) string { return fmt.Sprintf("%.0f MiB", float64(n)/mib) }

func row(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

func (r report) printHeading(w io.Writer) {
	fmt.Fprintf(w, "# tungsort benchmark, %s\n\n%s. Rounds: %d. Scale: %g. Spills and outputs land in the page cache.\n",
		r.Date, r.Machine, r.Rounds, r.Scale)
	fmt.Fprint(w, "A ratio is a contender's median time over tungsort's: above 1, tungsort is faster.\n\n")
}

func (c caseResult) print(w io.Writer) {
	fmt.Fprintf(w, "## %s\n\n%s\n\n", c.Name, describe(c.Job))
	row(w, "Contender", "Median", "Range", "ns a record", "Peak resident", "Ratio", "To one worker", "Goal")
	fmt.Fprintln(w, "|---|--:|--:|--:|--:|--:|--:|---|")
	for _, r := range c.Results {
		if r.Problem != "" {
			row(w, r.Title, "", "", "", "", "", "", r.Problem)
			continue
		}
		row(w, r.Title, fmt.Sprintf("%.3f s", r.Median), fmt.Sprintf("%.3f–%.3f", slices.Min(r.Seconds), slices.Max(r.Seconds)),
			fmt.Sprintf("%.1f", r.NsPerRecord), mebibytes(r.PeakResident), times(r.Ratio), times(r.RatioOneWorker), c.verdict(r))
	}
	fmt.Fprintln(w)
}

// printSummary prints a row for each case, then growth with the input's size, then the peers' versions.
func (r report) printSummary(w io.Writer) {
	fmt.Fprint(w, "## Summary\n\n")
	row(w, "Case", "ns a record", "With one worker", "Peak resident", "Times the floor", "Ratios")
	fmt.Fprintln(w, "|---|--:|--:|--:|--:|---|")
	for _, c := range r.Cases {
		c.printSummaryRow(w)
	}
	fmt.Fprintln(w)
	for _, c := range r.Cases {
		i := slices.IndexFunc(r.Cases, func(base caseResult) bool { return base.Name == c.Base })
		if i < 0 {
			continue
		}
		if from, to := r.Cases[i].timed("tungsort"), c.timed("tungsort"); from != nil && to != nil {
			fmt.Fprintf(w, "From %s to %s, time a record changes by %+.0f%% and peak resident memory goes from %s to %s.\n\n",
				c.Base, c.Name, 100*(to.NsPerRecord/from.NsPerRecord-1), mebibytes(from.PeakResident), mebibytes(to.PeakResident))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Peers)) {
		if p := r.Peers[name]; p.Missing != "" {
			fmt.Fprintf(w, "- %s is missing (%s). Install it with `%s`.\n", p.Title, p.Missing, p.Install)
		} else if p.Version != "" {
			fmt.Fprintf(w, "- %s: %s\n", p.Title, p.Version)
		}
	}
}

func (c caseResult) printSummaryRow(w io.Writer) {
	all := c.timed("tungsort")
	if all == nil {
		return
	}
	var oneWorker, overFloor string
	if one := c.timed("tungsort-1"); one != nil {
		oneWorker = fmt.Sprintf("%.1f", one.NsPerRecord)
	}
	if floor := c.timed("floor"); floor != nil {
		overFloor = times(1 / floor.Ratio)
	}
	var ratios []string
	for _, r := range c.Results {
		switch {
		case ours(r.Name) || r.Name == "floor":
		case r.Problem != "":
			ratios = append(ratios, r.Title+": no time")
		case r.Ratio < c.Goals[r.Name]:
			ratios = append(ratios, fmt.Sprintf("**%s %s** (goal %g×)", times(r.Ratio), r.Title, c.Goals[r.Name]))
		default:
			ratios = append(ratios, times(r.Ratio)+" "+r.Title)
		}
	}
	row(w, c.Name, fmt.Sprintf("%.1f", all.NsPerRecord), oneWorker, mebibytes(all.PeakResident), overFloor, strings.Join(ratios, "; "))
}

func (r report) save(path string) error {
	text, err := json.MarshalIndent(r, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o666)
}

// machine describes this computer, with what Linux tells of its processor and huge pages.
func machine() string {
	text := fmt.Sprintf("%d cores, %s/%s, %s", runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version())
	find := func(path, pattern string) string {
		file, _ := os.ReadFile(path) // other systems have no such file
		if match := regexp.MustCompile(pattern).FindSubmatch(file); match != nil {
			return string(match[1])
		}
		return ""
	}
	if model := find("/proc/cpuinfo", `model name\s*: (.*)`); model != "" {
		text = model + ", " + text
	}
	if mode := find("/sys/kernel/mm/transparent_hugepage/enabled", `\[(.*)\]`); mode != "" {
		text += ", transparent huge pages: " + mode
	}
	return text
}
