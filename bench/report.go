package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tungsort/tungsort/bench/internal/job"
)

// A report is the results of one run, as the JSON file holds them.
type report struct {
	Date       string
	Machine    string
	Rounds     int
	PeerRounds int `json:",omitempty"`
	Scale      float64
	Peers      map[string]peerStatus
	Cases      []caseResult
}

type peerStatus struct {
	Title   string
	Version string `json:",omitempty"`
	Missing string `json:",omitempty"` // why it cannot run
	Install string `json:",omitempty"`
}

type caseResult struct {
	benchCase
	BytesAdded    int64
	MostAvailable int64 `json:",omitempty"` // bytes of memory at the start of any trial, if it was short
	Results       []*contenderResult
}

type contenderResult struct {
	Name, Title    string
	Workers        int
	Problem        string    `json:",omitempty"` // why there are no figures
	Seconds        []float64 `json:",omitempty"` // one for each round
	CPUSeconds     []float64 `json:",omitempty"` // likewise; 0 where it is not known
	Median         float64   `json:",omitempty"`
	MedianCPU      float64   `json:",omitempty"`
	NsPerRecord    float64   `json:",omitempty"`
	PeakResident   int64     `json:",omitempty"` // bytes, the most in any round
	BytesSpilled   int64     `json:",omitempty"` // likewise; only tungsort tells
	MergePasses    int       `json:",omitempty"` // likewise
	WriteRates     []float64 `json:",omitempty"` // bytes a second in each round; only the disk's yardstick tells
	ReadRates      []float64 `json:",omitempty"` // likewise
	Samples        samples   `json:",omitzero"`  // of the profiles of all rounds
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
			r.Median, r.MedianCPU = median(r.Seconds), median(r.CPUSeconds)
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
	if r.Name == "baseline" {
		goal, ok = 0.95, true
	}
	if !ok || r.Ratio == 0 {
		return ""
	}
	return fmt.Sprintf("%g×: %s", goal, metOrMissed(r.Ratio >= goal))
}

const missed = "**missed**"

func metOrMissed(met bool) string {
	if met {
		return "met"
	}
	return missed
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
	if j.Available > 0 {
		parts = append(parts, shortage(j.Available))
	}
	if j.Columns {
		parts = append(parts, "in columns")
	}
	if j.Workers > 0 {
		parts = append(parts, english.Plural(j.Workers, "worker", ""))
	}
	if j.Writers == job.PerWorker {
		parts = append(parts, "a writer and a range for each worker")
	} else if j.Writers > 0 {
		parts = append(parts, fmt.Sprint(j.Writers, " writers and ranges"))
	}
	if j.Fold {
		parts = append(parts, "summed by key")
	}
	if j.Limit > 0 {
		parts = append(parts, "the first "+humanize.Comma(int64(j.Limit)))
	}
	parts = append(parts, j.Codec, string(j.Compare), string(j.Scratch), strings.Join(j.Data.Keys.SortFlags(), " "))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// cell formats a figure, and leaves one that is 0, or not known, blank.
func cell(format string, figure float64) string {
	if figure == 0 {
		return ""
	}
	return fmt.Sprintf(format, figure)
}

func times(ratio float64) string { return cell("%.2f×", ratio) }

func mebibytes(n int64) string { return humanize.Comma((n+mib/2)/mib) + " MiB" }

func row(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

func (r report) printHeading(w io.Writer) {
	fmt.Fprintf(w, "# tungsort benchmark, %s\n\n%s. Rounds: %d%s. Scale: %g.\n",
		r.Date, r.Machine, r.Rounds, cell(", and at most %g for peers", float64(r.PeerRounds)), r.Scale)
	fmt.Fprint(w, "Outside the disk suite, spills and outputs land in the page cache.\n")
	fmt.Fprint(w, "A ratio is a contender's median time over tungsort's: above 1, tungsort is faster.\n\n")
}

// spilledBy returns the bytes that r spilled over the bytes added.
func (c caseResult) spilledBy(r *contenderResult) float64 {
	return float64(r.BytesSpilled) / float64(max(c.BytesAdded, 1))
}

func (c caseResult) print(w io.Writer) {
	fmt.Fprintf(w, "## %s\n\n%s\n\n", c.Name, describe(c.Job))
	row(w, "Contender", "Median", "Range", "ns a record", "CPU", "Peak resident", "Spilled", "Passes", "Ratio", "To one worker", "Goal")
	fmt.Fprintln(w, "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|")
	for _, r := range c.Results {
		if r.Problem != "" {
			row(w, r.Title, "", "", "", "", "", "", "", "", "", r.Problem)
			continue
		}
		row(w, r.Title, fmt.Sprintf("%.3f s", r.Median), fmt.Sprintf("%.3f–%.3f", slices.Min(r.Seconds), slices.Max(r.Seconds)),
			fmt.Sprintf("%.1f", r.NsPerRecord), cell("%.2f s", r.MedianCPU), mebibytes(r.PeakResident),
			cell("%.2f", c.spilledBy(r)), cell("%g", float64(r.MergePasses)), times(r.Ratio), times(r.RatioOneWorker), c.verdict(r))
	}
	fmt.Fprintln(w)
	if all := c.timed("tungsort"); all != nil {
		printList(w, slices.Concat(c.targetVerdicts(), c.diskNotes(), all.Samples.byStage()))
	}
}

// diskNotes says what the machine gave a case of the disk suite.
func (c caseResult) diskNotes() (notes []string) {
	if c.MostAvailable > 0 {
		notes = append(notes, "At most "+shortage(c.MostAvailable)+" at the start of a turn.")
	}
	if direct := c.timed("direct"); direct != nil {
		notes = append(notes, fmt.Sprintf("The disk writes %s and reads %s directly.", speed(direct.WriteRates), speed(direct.ReadRates)))
	}
	return notes
}

// speed words the median of some rates in bytes a second.
func speed(rates []float64) string { return humanize.Comma(int64(median(rates)/1e6)) + " MB/s" }

func printList(w io.Writer, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(w, "- %s\n\n", strings.Join(items, "\n- "))
	}
}

// loadReports returns the results of several runs on one machine as one.
// A case that a later run has again is taken from that.
func loadReports(paths []string) (all report, err error) {
	all.Peers = map[string]peerStatus{}
	for i, path := range paths {
		r, err := loadReport(path)
		if err != nil {
			return all, err
		}
		if i > 0 && r.Machine != all.Machine {
			return all, fmt.Errorf("%s is from %q, and %s from %q", path, r.Machine, paths[0], all.Machine)
		}
		if i > 0 && r.Scale != all.Scale {
			return all, fmt.Errorf("%s is at scale %g, and %s at %g", path, r.Scale, paths[0], all.Scale)
		}
		all.Machine, all.Scale = r.Machine, r.Scale
		for _, c := range r.Cases {
			if earlier := slices.IndexFunc(all.Cases, func(old caseResult) bool { return old.Name == c.Name }); earlier >= 0 {
				all.Cases[earlier] = c
			} else {
				all.Cases = append(all.Cases, c)
			}
		}
		for name, status := range r.Peers {
			if earlier := all.Peers[name].Version; strings.HasSuffix(earlier, status.Version) {
				status.Version = earlier
			} else if earlier != "" {
				status.Version = earlier + ", and " + status.Version
			}
			all.Peers[name] = status
		}
	}
	return all, nil
}

func loadReport(path string) (r report, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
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
