package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tungsort/tungsort/bench/internal/job"
)

// A summaryTable gives some figures of every case that has them. It has no goals, so
// that it can go into docs/performance.md.
type summaryTable struct {
	title   string
	columns string // as a Markdown header, with the line below it
	rows    func(c caseResult, all *contenderResult) [][]string
}

var summaryTables = []summaryTable{{
	"Larger than memory",
	"| Case | Data | Memory available | Time | The disk's direct time | Times that | Direct write | Direct read | Peak resident | Spilled | Ratios |\n" +
		"|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|",
	diskRows,
}, {
	"Beside the peers, in memory or the page cache",
	"| Case | Records | ns a record | One worker | CPU ns | Peak resident | Spilled | Times the floor | Ratios |\n|---|--:|--:|--:|--:|--:|--:|--:|---|",
	peerRows,
}, {
	"Beside a plain sort, in memory or the page cache",
	"| Case | Records | ns a record | Time over a plain sort's | CPU time over a plain sort's | Spilled | Ratios |\n|---|--:|--:|--:|--:|--:|---|",
	plainRows,
}, {
	"In a shell's scripts",
	"| Case | Lines | Time | Peak resident | Ratios |\n|---|--:|--:|--:|---|",
	scriptRows,
}, {
	"Speed over one worker",
	"| Case | Program | One worker | Speed-up |\n|---|---|--:|---|",
	speedUpRows,
}, {
	"Serial share",
	"| Case | Serial share | The kernel's write of the output | Samples |\n|---|--:|--:|--:|",
	serialRows,
}, {
	"Many writers",
	"| Case | ns a record | Peak resident | Merge passes | Spilled |\n|---|--:|--:|--:|--:|",
	writerRows,
}, {
	"Key shapes, record sizes and budgets",
	"| Case | ns a record | Ratios |\n|---|--:|---|",
	shapeRows,
}, {
	"Beside the baseline",
	"| Case | The baseline's time over tungsort's |\n|---|--:|",
	baselineRows,
}}

// markdown returns the table with the rows of a report's cases, or nothing if there are none.
func (t summaryTable) markdown(r report) string {
	var rows strings.Builder
	for _, c := range r.Cases {
		if all := c.timed("tungsort"); all != nil {
			for _, cells := range t.rows(c, all) {
				row(&rows, cells...)
			}
		}
	}
	if rows.Len() == 0 {
		return ""
	}
	return t.columns + "\n" + rows.String()
}

// printSummary prints the tables that have rows, and then the peers' versions.
func (r report) printSummary(w io.Writer) {
	fmt.Fprint(w, "## Summary\n\nA loss is in bold. Spilled is bytes spilled over bytes added.\n")
	fmt.Fprint(w, "Only under \"Larger than memory\" must spills and outputs reach the disk: all others fit in the page cache.\n\n")
	for _, table := range summaryTables {
		if text := table.markdown(r); text != "" {
			fmt.Fprintf(w, "### %s\n\n%s\n", table.title, text)
		}
	}
	printList(w, r.versions())
}

// versions returns a line for each program, with its version or why it is missing.
func (r report) versions() (versions []string) {
	for _, name := range slices.Sorted(maps.Keys(r.Peers)) {
		p := r.Peers[name]
		if p.Missing != "" {
			versions = append(versions, fmt.Sprintf("%s is missing (%s). Install it with `%s`.", p.Title, p.Missing, p.Install))
		} else if p.Version != "" && !slices.ContainsFunc(versions, func(line string) bool { return strings.HasSuffix(line, p.Version) }) {
			versions = append(versions, p.Title+": "+p.Version)
		}
	}
	return versions
}

// printMisses lists the goals that tungsort missed, and those that could not be judged.
func (r report) printMisses(w io.Writer) {
	var misses []string
	for _, c := range r.Cases {
		for _, peer := range c.Results {
			_, hasGoal := c.Goals[peer.Name]
			if verdict := c.verdict(peer); strings.Contains(verdict, missed) {
				misses = append(misses, fmt.Sprintf("%s: %.2f× %s. Goal %s.", c.Name, peer.Ratio, peer.Title, verdict))
			} else if peer.Problem != "" && (hasGoal || ours(peer.Name)) {
				misses = append(misses, fmt.Sprintf("%s: %s has no time (%s).", c.Name, peer.Title, peer.Problem))
			}
		}
		for _, verdict := range c.targetVerdicts() {
			if strings.Contains(verdict, missed) {
				misses = append(misses, c.Name+": "+verdict)
			}
		}
	}
	if misses != nil {
		fmt.Fprint(w, "## Goals missed or not judged\n\n")
		printList(w, misses)
	}
}

func (c caseResult) label() string { return cmp.Or(c.Title, c.Name) }

func (c caseResult) count() string {
	return humanize.FtoaWithDigits(float64(c.Job.Data.N)/million, 2) + " M"
}

func nanoseconds(r *contenderResult) string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf("%.1f", r.NsPerRecord)
}

// against words a ratio. A loss gets another digit, so that it does not round to a tie.
func against(ratio float64, peer string) string {
	if ratio < 1 {
		return fmt.Sprintf("%.2f× %s", ratio, peer)
	}
	return fmt.Sprintf("%.1f× %s", ratio, peer)
}

// ratios lists each peer's time over that of ours.
func (c caseResult) ratios(ours *contenderResult) string {
	var ratios []string
	for _, r := range c.Results {
		switch ratio := r.Median / ours.Median; {
		case !isPeer(r.Name):
		case r.Problem != "":
			ratios = append(ratios, r.Title+": no time")
		case ratio < 1:
			ratios = append(ratios, "**"+against(ratio, r.Title)+"**")
		default:
			ratios = append(ratios, against(ratio, r.Title))
		}
	}
	return strings.Join(ratios, "; ")
}

func diskRows(c caseResult, all *contenderResult) [][]string {
	if c.Suite != diskSuite {
		return nil
	}
	yardstick := make([]string, 4)
	if direct := c.timed("direct"); direct != nil {
		yardstick = []string{fmt.Sprintf("%.1f s", direct.Median), times(all.Median / direct.Median), speed(direct.WriteRates), speed(direct.ReadRates)}
	}
	return [][]string{slices.Concat(
		[]string{c.label(), humanize.Bytes(uint64(c.BytesAdded)), humanize.Bytes(uint64(c.MostAvailable)), fmt.Sprintf("%.1f s", all.Median)},
		yardstick,
		[]string{mebibytes(all.PeakResident), cell("%.2f", c.spilledBy(all)), c.ratios(all)},
	)}
}

func peerRows(c caseResult, all *contenderResult) [][]string {
	if c.Suite == "cores" || c.Suite == "shapes" || c.Suite == diskSuite || c.Job.Kind == job.Pipeline || c.Job.Extras != (job.Extras{}) {
		return nil
	}
	cells := func(label string, r, oneWorker *contenderResult) []string {
		var overFloor float64
		if floor := c.timed("floor"); floor != nil {
			overFloor = r.Median / floor.Median
		}
		return []string{
			label, c.count(), nanoseconds(r), nanoseconds(oneWorker), cell("%.1f", r.MedianCPU*1e9/float64(c.Job.Data.N)),
			mebibytes(r.PeakResident), cell("%.2f", c.spilledBy(r)), cell("%.1f", overFloor), c.ratios(r),
		}
	}
	rows := [][]string{cells(c.label(), all, c.timed("tungsort-1"))}
	if caller := c.timed("tungsort-caller"); caller != nil {
		rows = append(rows, cells("The same, one caller", caller, nil))
	}
	return rows
}

func plainRows(c caseResult, all *contenderResult) [][]string {
	if c.Suite == "cores" || c.Job.Extras == (job.Extras{}) {
		return nil
	}
	wall, _ := c.measure(timeOverPlain)
	cpu, _ := c.measure(cpuOverPlain)
	rows := [][]string{{c.label(), c.count(), nanoseconds(all), times(wall), times(cpu), cell("%.2f", c.spilledBy(all)), c.ratios(all)}}
	if caller := c.timed("tungsort-caller"); caller != nil {
		// The plain sort has writers, so it is no measure for one caller.
		rows = append(rows, []string{"The same, one caller", c.count(), nanoseconds(caller), "", "", cell("%.2f", c.spilledBy(caller)), c.ratios(caller)})
	}
	return rows
}

func scriptRows(c caseResult, all *contenderResult) [][]string {
	if c.Job.Kind != job.Pipeline {
		return nil
	}
	return [][]string{{c.label(), humanize.Comma(int64(c.Job.Data.N)), fmt.Sprintf("%.2f s", all.Median), mebibytes(all.PeakResident), c.ratios(all)}}
}

// speedUpRows has a row for each program that ran with one worker and with more.
func speedUpRows(c caseResult, _ *contenderResult) (rows [][]string) {
	if c.Suite != "cores" {
		return nil
	}
	for _, all := range c.Results {
		one := c.timed(all.Name + "-1")
		if one == nil || all.Problem != "" {
			continue
		}
		var speedUps []string
		for _, r := range c.Results {
			if r == one || r.Problem != "" || !strings.HasPrefix(r.Name, all.Name) {
				continue
			}
			speedUp := fmt.Sprintf("%.2f× with %d", one.Median/r.Median, r.Workers)
			if r.Name == "tungsort-caller" {
				speedUp += " and one caller"
			}
			speedUps = append(speedUps, speedUp)
		}
		rows = append(rows, []string{c.label(), all.Title, fmt.Sprintf("%.2f s", one.Median), strings.Join(speedUps, "; ")})
	}
	return rows
}

func serialRows(c caseResult, all *contenderResult) [][]string {
	s := all.Samples
	if s.Total == 0 {
		return nil
	}
	return [][]string{{c.label(), s.percent(s.serial()), cell("%.1f%%", 100*s.share(s.Stages[outputWrite])), humanize.Comma(s.Total)}}
}

func writerRows(c caseResult, all *contenderResult) [][]string {
	if c.Job.Writers <= 0 {
		return nil
	}
	return [][]string{{c.label(), nanoseconds(all), mebibytes(all.PeakResident), fmt.Sprint(all.MergePasses), cell("%.2f", c.spilledBy(all))}}
}

func shapeRows(c caseResult, all *contenderResult) [][]string {
	if c.Suite != "shapes" {
		return nil
	}
	return [][]string{{c.label(), nanoseconds(all), c.ratios(all)}}
}

func baselineRows(c caseResult, _ *contenderResult) [][]string {
	baseline := c.timed("baseline")
	if baseline == nil {
		return nil
	}
	return [][]string{{c.label(), times(baseline.Ratio)}}
}
