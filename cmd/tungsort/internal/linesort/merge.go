package linesort

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/memory"
)

const (
	// mostFanIn bounds the files open at once.
	mostFanIn = 256
	// unknownSize stands for the size of a pipe, which is best read only once.
	unknownSize = math.MaxInt64 / (2 * mostFanIn)
)

// A run is an input of a merge: a named file, or text in a stash.
type run struct {
	name    string
	size    int64
	stashed extent // has no stash for a file
	// unread marks what was left of a file when a merge stopped, after linesRead lines.
	unread     bool
	linesRead  int64
	pastHeader bool

	// These are set while the run is open.
	in     *input
	buffer *lines.Buffer
}

// A merger gives runs to the library's merge, which never spills: in passes, if they
// cannot all be open at once. Runs that become one are always neighbours, which keeps
// equal records in input order.
//
// Each open run holds its next record, and long records may not fit together. The
// merge then stops, stashes what is left of its runs, and goes on with fewer at once.
type merger struct {
	job     *Job
	format  lines.Format // of the runs
	fanIn   int
	runs    []*run
	stashes []*stash    // that runs may lie in; the last takes what is written
	output  mergeOutput // of the last pass
}

// Merge streams inputs that are each in order to out, and does not check that
// they are. With readFirst, it writes nothing until it has read everything.
func (j *Job) Merge(ctx context.Context, out io.Writer, readFirst bool) error {
	return j.writeOutput(ctx, out, func(out io.Writer) error { return j.mergeInputs(ctx, out, readFirst) })
}

func (j *Job) mergeInputs(ctx context.Context, out io.Writer, readFirst bool) (err error) {
	m := &merger{job: j, format: j.format, output: mergeOutput{left: j.limit(), counting: j.opts.Count}}
	defer func() { err = cmp.Or(err, m.close()) }()
	// The inputs' blocks share a quarter of the budget.
	m.fanIn = int(min(j.budget/4/leastBlock, int64(spareDescriptors()), max(j.mostDecoders(j.opts.Inputs), 2), int64(len(j.opts.Inputs))))
	m.format.Block = int(min(int64(j.format.Block), j.budget/4/int64(m.fanIn)))
	if err := m.listRuns(ctx); err != nil {
		return err
	}
	if j.opts.Unique || j.opts.Count {
		if m.output.previous, err = j.newLastLine(); err != nil {
			return err
		}
	}
	for len(m.runs) > 0 {
		readFirst = readFirst && slices.ContainsFunc(m.runs, func(r *run) bool { return r.stashed.stash == nil })
		if err := m.nextStash(ctx, readFirst); err != nil {
			return err
		}
		j.stats.MergePasses++
		switch {
		case len(m.runs) > m.fanIn:
			err = m.pass(ctx)
		case readFirst:
			err = m.mergeToStash(ctx, 0, len(m.runs))
		default:
			err = m.mergeToOutput(ctx, out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// listRuns reads the header, and makes a run of each input that is left.
func (m *merger) listRuns(ctx context.Context) (err error) {
	j, names := m.job, m.job.opts.Inputs
	add := func(name string) *run {
		r := &run{name: name, size: regularSize(os.Stat(name))}
		if name == "-" || r.size < 0 {
			r.size = unknownSize
		}
		m.runs = append(m.runs, r)
		return r
	}
	if j.opts.Header > 0 || j.opts.HeaderPrefix != "" || j.opts.CSV != nil {
		buffer, err := newLineBuffer(&m.format)
		if err != nil {
			return err
		}
		var in *input
		if in, names, err = j.readHeader(ctx, &m.format, buffer); err != nil {
			return err
		}
		first := add(in.name)
		first.in, first.buffer, first.pastHeader = in, buffer, true
	}
	// Standard input can be read only once.
	stdinTaken := slices.Contains(j.opts.Inputs[:len(j.opts.Inputs)-len(names)], "-")
	for _, name := range names {
		if name != "-" || !stdinTaken {
			add(name)
		}
		stdinTaken = stdinTaken || name == "-"
	}
	return nil
}

// nextStash closes the stashes that no run lies in, and starts one for a pass. The
// last pass has one too, as there is no memory for it once that pass has to stop.
func (m *merger) nextStash(ctx context.Context, readFirst bool) (err error) {
	m.stashes = slices.DeleteFunc(m.stashes, func(s *stash) bool {
		unused := !slices.ContainsFunc(m.runs, func(r *run) bool { return r.stashed.stash == s })
		if unused {
			err = cmp.Or(err, s.close())
		}
		return unused
	})
	if err != nil || len(m.runs) <= 2 && !readFirst {
		return err
	}
	s, err := m.job.newStash(ctx)
	if err == nil {
		m.stashes = append(m.stashes, s)
	}
	return err
}

// pass goes through the runs once, and merges until one more merge can take all
// that are left. Where some can be spared, it merges the smallest.
func (m *merger) pass(ctx context.Context) error {
	for next := 0; len(m.runs) > m.fanIn && len(m.runs)-next >= 2; {
		excess, left := len(m.runs)-m.fanIn, len(m.runs)-next
		merges := (excess + m.fanIn - 2) / (m.fanIn - 1)
		width, spared := min(m.fanIn, excess+1, left), max(left-excess-merges, 0)
		start := next + smallestStretch(m.runs[next:next+width+spared], width)
		after := len(m.runs) - (start + width)
		if err := m.mergeToStash(ctx, start, start+width); err != nil {
			return err
		}
		next = len(m.runs) - after
	}
	return nil
}

// smallestStretch returns the start of the neighbours, so many wide, that have the fewest bytes.
func smallestStretch(runs []*run, width int) (start int) {
	var bytes, fewest int64 // less those of the first stretch
	for i := width; i < len(runs); i++ {
		bytes += runs[i].size - runs[i-width].size
		if bytes < fewest {
			start, fewest = i-width+1, bytes
		}
	}
	return start
}

// mergeToStash replaces some neighbouring runs with their merge.
func (m *merger) mergeToStash(ctx context.Context, start, end int) error {
	group, to := m.runs[start:end], m.stashes[len(m.stashes)-1]
	merged, err := to.record(func() error { return m.merge(ctx, group, to, &mergeOutput{left: math.MaxInt64}) })
	left, err := m.finish(group, err)
	if err != nil {
		return err
	}
	m.job.stats.Runs++
	result := &run{name: "temporary file", size: merged.bytes, stashed: merged, pastHeader: true}
	m.runs = slices.Replace(m.runs, start, end, append([]*run{result}, left...)...)
	return nil
}

func (m *merger) mergeToOutput(ctx context.Context, out io.Writer) error {
	left, err := m.finish(m.runs, m.merge(ctx, m.runs, out, &m.output))
	if err == nil {
		m.runs = left
	}
	return err
}

func (m *merger) merge(ctx context.Context, group []*run, sink io.Writer, out *mergeOutput) error {
	j := m.job
	return j.writeLines(sink, func(w *lines.Writer) error {
		inputs := make([]*input, len(group))
		for i, r := range group {
			if err := m.open(r); err != nil {
				return err
			}
			inputs[i] = r.in
		}
		if out == &m.output {
			if err := j.header.writeTo(sink); err != nil {
				return err
			}
		}
		out.w = w
		if err := j.mergeLines(ctx, inputs, out); err != nil {
			return err
		}
		return out.writeCounted()
	})
}

// A crowdedError is a lack of memory that lost nothing, and that a merge of fewer
// runs may not meet.
type crowdedError struct{ error }

func (e crowdedError) Unwrap() error { return e.error }

func crowding(err error) error {
	if errors.Is(err, memory.ErrOutOfMemory) {
		return crowdedError{err}
	}
	return err
}

// finish closes the runs of a merge that ended with the error given. If they were
// crowded, it lowers the fan-in and returns what is left of them.
func (m *merger) finish(group []*run, ended error) (left []*run, err error) {
	if ended == nil {
		for _, r := range group {
			err = cmp.Or(err, m.closeRun(r))
		}
		return nil, err
	}
	if _, crowded := errors.AsType[crowdedError](ended); !crowded || len(group) <= 2 {
		return nil, ended
	}
	long := 0
	for _, r := range group {
		if r.in != nil {
			if r.buffer.Grown() {
				long++
			}
			if r, err = m.stashRest(r); err != nil {
				return nil, err
			}
		}
		left = append(left, r)
	}
	m.fanIn = max(min(cmp.Or(long, len(group))/2, m.fanIn), 2)
	return left, nil
}

// stashRest closes an open run, and returns what the merge had not taken of it.
func (m *merger) stashRest(r *run) (*run, error) {
	r.in.back()
	_, linesRead := r.in.Position()
	to := m.stashes[len(m.stashes)-1]
	rest, err := to.record(func() error {
		_, err := io.Copy(to, r.in.Rest())
		return err
	})
	left := &run{name: r.name, size: rest.bytes, stashed: rest}
	left.unread, left.linesRead, left.pastHeader = r.isInput(), r.linesRead+linesRead, r.pastHeader
	return left, cmp.Or(err, m.closeRun(r))
}

// isInput reports whether the run's records have not been through a merge yet.
func (r *run) isInput() bool { return r.stashed.stash == nil || r.unread }

// open opens a run, unless it is open, and moves past its header.
func (m *merger) open(r *run) (err error) {
	if r.buffer == nil {
		if r.buffer, err = newLineBuffer(&m.format); err != nil {
			return crowding(err)
		}
	}
	if r.in == nil {
		if r.in, err = m.newInput(r); err != nil {
			return crowding(err)
		}
	}
	if r.pastHeader {
		return nil
	}
	err = m.job.skipHeader(r.in)
	if _, skipped := r.in.Position(); skipped == 0 { // it can be tried again
		err = crowding(err)
	}
	r.pastHeader = err == nil
	return err
}

func (m *merger) newInput(r *run) (*input, error) {
	if r.stashed.stash == nil {
		return m.job.open(r.name, &m.format, r.buffer)
	}
	text, err := r.stashed.open()
	if err != nil {
		return nil, err
	}
	in := m.job.newInput(r.name, text, &m.format, r.buffer)
	in.closer, in.linesBefore = text, func() (int64, error) { return r.linesRead, nil }
	return in, nil
}

func (m *merger) closeRun(r *run) error {
	in := r.in
	if in != nil && r.isInput() {
		m.job.records.Add(in.records)
	}
	if r.buffer != nil {
		r.buffer.Free()
	}
	r.in, r.buffer = nil, nil
	return in.Close()
}

func (m *merger) close() (err error) {
	for _, r := range m.runs {
		err = cmp.Or(err, m.closeRun(r))
	}
	for _, s := range m.stashes {
		err = cmp.Or(err, s.close())
	}
	return err
}
