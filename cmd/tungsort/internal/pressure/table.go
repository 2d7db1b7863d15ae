package pressure

import (
	"fmt"
	"io"
	"strings"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/size"
)

const mebibyte = 1 << 20

// describe says, in a line or two, what all cells of a sweep share.
func describe(c Cell) []string {
	lines := []string{fmt.Sprintf("%s of %d-byte records, %s keys, codec %s, --parallel %d",
		size.Format(c.Bytes), recordSize, c.Keys, c.Codec, c.Workers)}
	var conditions []string
	if c.Crowd != nil {
		conditions = append(conditions, fmt.Sprintf("%d queries/s of %s", c.Crowd.Rate, size.Format(c.Crowd.Bytes)))
	}
	if c.Cap > 0 {
		conditions = append(conditions, fmt.Sprintf("sorters capped at %d%%", c.Cap))
	}
	if c.ScratchSpeed > 0 {
		conditions = append(conditions, fmt.Sprintf("scratch at %s/s", size.Format(c.ScratchSpeed)))
	}
	if len(conditions) > 0 {
		lines = append(lines, strings.Join(conditions, ", "))
	}
	return lines
}

// WriteHeading starts the table of the sweep that c is a cell of. Columns have
// fixed widths so that each row can be shown as soon as it is measured.
func WriteHeading(w io.Writer, c Cell) error {
	_, err := fmt.Fprintf(w, "%s\n\n%7s %9s %6s %6s %6s %9s %12s %13s %4s\n", strings.Join(describe(c), "\n"),
		"sorters", "budget", "MiB/s", "runs", "passes", "spilled", "peak charged", "peak resident", "GCs")
	return err
}

// WriteRow adds a result to the table.
func WriteRow(w io.Writer, r Result) error {
	figures := "  skipped: " + r.Skipped
	if r.Skipped == "" {
		figures = fmt.Sprintf("%6.0f %6d %6d %9s %8.1f MiB %9.1f MiB %4d", r.Throughput/mebibyte, r.Runs, r.MergePasses,
			size.Format(r.BytesSpilled), float64(r.PeakCharged)/mebibyte, float64(r.PeakResident)/mebibyte, r.GCCycles)
	}
	_, err := fmt.Fprintf(w, "%7d %9s %s\n", r.Sorters, size.Format(r.Budget), figures)
	return err
}

// WriteCrowd adds a second table, of how the small queries fared, if there were any.
func WriteCrowd(w io.Writer, results []Result) error {
	var rows strings.Builder
	for _, r := range results {
		if s := r.Small; s != nil {
			fmt.Fprintf(&rows, "%7d %9s %8d %8.1f ms %8.1f ms %8.1f ms %6d %8d\n", r.Sorters, size.Format(r.Budget),
				s.Finished, 1000*s.Median, 1000*s.P99, 1000*s.Max, s.Waits, s.Refusals)
		}
	}
	if rows.Len() == 0 {
		return nil
	}
	_, err := fmt.Fprintf(w, "\nThe small queries\n\n%7s %9s %8s %11s %11s %11s %6s %8s\n%s",
		"sorters", "budget", "finished", "median", "99th pct", "slowest", "waits", "refusals", &rows)
	return err
}
