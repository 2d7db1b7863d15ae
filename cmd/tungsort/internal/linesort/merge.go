package linesort

import (
	"cmp"
	"io"
	"slices"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/extsorter"
)

// Merge streams inputs that are each in order to out, and does not check that
// they are. With readFirst, it writes nothing until it has read everything.
func (j *Job) Merge(out io.Writer, readFirst bool) (err error) {
	m := &merger{job: j, header: j.newHeader(), spool: spool{space: j.opts.Scratch}}
	defer func() {
		j.stats.BytesSpilled = m.spool.size
		err = cmp.Or(err, m.spool.Close(), m.header.spool.Close())
	}()
	var runs []run
	for _, name := range j.opts.Inputs {
		// Standard input can be read only once.
		if name != "-" || !slices.Contains(runs, run{name: name}) {
			runs = append(runs, run{name: name})
		}
	}

	// The inputs' blocks share a quarter of the budget.
	fanIn := int(min(j.budget/4/leastBlock, int64(spareDescriptors()), int64(len(runs))))
	m.format = j.format
	m.format.Block = int(min(int64(j.format.Block), j.budget/4/int64(fanIn)))
	for ; len(runs) > fanIn || readFirst; readFirst = false {
		if runs, err = m.pass(runs, fanIn); err != nil {
			return err
		}
	}
	j.stats.MergePasses++
	return m.merge(runs, out, true)
}

// A run is a named input or, with no name, a part of the merger's spool.
type run struct {
	name    string
	spooled extent
}

type merger struct {
	job    *Job
	format lines.Format // of the inputs
	header *header
	spool  spool
}

// pass merges each fanIn neighbours into one run, which keeps equal lines in
// the order of their inputs.
func (m *merger) pass(runs []run, fanIn int) ([]run, error) {
	var merged []run
	for group := range slices.Chunk(runs, fanIn) {
		start := m.spool.size
		if err := m.merge(group, &m.spool, false); err != nil {
			return nil, err
		}
		merged = append(merged, run{spooled: m.spool.since(start)})
	}
	m.job.stats.Runs += len(merged)
	m.job.stats.MergePasses++
	return merged, nil
}

func (m *merger) merge(runs []run, out io.Writer, last bool) (err error) {
	j := m.job
	var inputs []tungsort.Records
	for _, r := range runs {
		in, openErr := m.open(r)
		if openErr != nil {
			return openErr
		}
		defer func() {
			if r.name != "" {
				j.stats.Records += in.Number()
			}
			err = cmp.Or(err, in.Close())
		}()
		if err := m.header.take(in); err != nil {
			return err
		}
		inputs = append(inputs, in)
	}
	if last {
		if err := m.header.writeTo(out); err != nil {
			return err
		}
	}
	compare := j.opts.Order.Compare
	if j.opts.Order.WholeLine() && !j.opts.Order.Descending() {
		compare = nil
	}
	return j.writeLines(out, func(w *lines.Writer) error {
		merged := extsorter.Merge(compare, inputs...)
		if last && j.opts.Unique {
			return j.copyUnique(w, merged)
		}
		for merged.Next() {
			if err := w.WriteLine(merged.Key()); err != nil {
				return err
			}
		}
		return merged.Err()
	})
}

func (m *merger) open(r run) (*input, error) {
	if r.name == "" {
		return m.spool.open(r.spooled, m.format)
	}
	return m.job.open(r.name, m.format)
}

func (j *Job) copyUnique(w *lines.Writer, merged tungsort.Records) error {
	previous, err := j.newLastLine()
	if err != nil {
		return err
	}
	for merged.Next() {
		line := merged.Key()
		if previous.line != nil && j.opts.Order.Compare(previous.line, line) == 0 {
			continue
		}
		if err := cmp.Or(w.WriteLine(line), previous.set(line)); err != nil {
			return err
		}
	}
	return merged.Err()
}

// mostFanIn bounds the files open at once.
const mostFanIn = 256
