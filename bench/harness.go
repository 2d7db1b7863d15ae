package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tungsort/tungsort/bench/internal/job"
)

// A harness runs contenders, one process at a time.
type harness struct {
	*options
	bin, data string
	programs  map[string]peer
	found     map[string]peerStatus // those that have been looked for
	built     map[bool]bool         // whether the command has been built with a profiler, and without
	holder    *holder               // nil unless memory is being held
}

func newHarness(ctx context.Context, o *options) (*harness, error) {
	if _, err := os.Stat(sparkScript); err != nil {
		return nil, fmt.Errorf("run this in the repository's bench directory: %w", err)
	}
	h := &harness{
		options: o, bin: filepath.Join(o.work, "bin"), data: filepath.Join(o.work, "data"),
		found: map[string]peerStatus{}, built: map[bool]bool{},
	}
	h.programs = allPeers(h.bin, o.baseline)
	if err := os.MkdirAll(h.bin, 0o777); err != nil {
		return nil, err
	}
	_, err := output(ctx, "go", "build", "-o", h.bin, "./internal/holder", "./internal/meter", "./internal/worker")
	return h, err
}

// buildCommand builds cmd/tungsort as the README installs it: in its own module, and without cgo.
func (h *harness) buildCommand(ctx context.Context, profiled bool) error {
	if h.built[profiled] {
		return nil
	}
	h.built[profiled] = true
	if profiled {
		return buildProfiledCommand(ctx, h.bin)
	}
	_, err := output(ctx, "env", "CGO_ENABLED=0", "go", "build", "-C", "..", "-o", h.bin, "./cmd/tungsort")
	return err
}

// find prepares a program the first time that it is needed.
func (h *harness) find(ctx context.Context, name string) peerStatus {
	status, ok := h.found[name]
	if !ok {
		p := h.programs[name]
		status.Title = p.title
		if p.prepare != nil {
			var err error
			if status.Version, err = p.prepare(ctx); err != nil {
				status.Missing, status.Install = cause(err.Error()), p.install
			}
		}
		h.found[name] = status
	}
	return status
}

// A contest is a case with its data set ready.
type contest struct {
	benchCase
	input input
	lines *lineChecker // nil unless the case sorts lines
}

// runCase lets the contenders take turns, starting each round with the next one.
// One that fails is not run again, and does not stop the others.
func (h *harness) runCase(ctx context.Context, chosen benchCase) (result caseResult, err error) {
	c := contest{benchCase: chosen}
	if c.Job.Available == 0 {
		h.releaseMemory()
	}
	if c.input, err = prepareInput(h.data, c.Job); err != nil {
		return result, err
	}
	c.Job.Data.N = c.input.n
	if c.Job.Kind == job.Lines {
		if c.lines, err = newLineChecker(c.input.path, c.Job.Data.Keys); err != nil {
			return result, err
		}
	}
	if (c.Job.Kind == job.Lines || c.Job.Kind == job.Pipeline) && slices.ContainsFunc(c.contenders(), ours) {
		if err := h.buildCommand(ctx, c.serial || h.profile != ""); err != nil {
			return result, err
		}
	}
	result = caseResult{benchCase: c.benchCase, BytesAdded: c.input.bytes}
	for _, name := range c.contenders() {
		result.Results = append(result.Results, h.enter(ctx, c.Job, name))
	}
	for round := range h.rounds {
		for i := range result.Results {
			r := result.Results[(round+i)%len(result.Results)]
			if r.Problem != "" || round >= h.roundsOf(c.benchCase, r.Name) {
				continue
			}
			available, err := h.takeTurn(ctx, c, r)
			if err := cmp.Or(context.Cause(ctx), err); err != nil {
				return result, err
			}
			result.MostAvailable = max(result.MostAvailable, available)
		}
	}
	result.summarize()
	return result, nil
}

// takeTurn runs one trial, under the case's shortage of memory if it has one, and returns what was
// then available. The contender's failure goes in r: an error is the harness's own.
func (h *harness) takeTurn(ctx context.Context, c contest, r *contenderResult) (available int64, err error) {
	if c.Job.Available > 0 {
		if available, err = h.startShortage(ctx, c); err != nil {
			return 0, err
		}
	}
	failure := h.runTrial(ctx, c, r)
	if c.Job.Available > 0 {
		failure = cmp.Or(h.shortageLasted(), failure)
	}
	if failure != nil && ctx.Err() == nil {
		r.fail(failure)
	}
	return available, nil
}

// enter returns a contender's result before any trial.
func (h *harness) enter(ctx context.Context, j job.Job, name string) *contenderResult {
	program, workers := splitWorkers(name)
	status := h.find(ctx, program)
	r := &contenderResult{Name: name, Title: status.Title, Workers: cmp.Or(workers, j.Workers, runtime.GOMAXPROCS(0))}
	if workers > 0 {
		r.Title += ", " + english.Plural(workers, "worker", "")
	}
	if status.Missing != "" {
		r.Problem = "missing; install it with `" + status.Install + "`"
	}
	return r
}

func (h *harness) roundsOf(c benchCase, contender string) int {
	switch {
	case c.once, h.full && (c.Suite == diskSuite || c.Suite == "shapes"):
		return 1
	case isPeer(contender) && h.peerRounds > 0:
		return h.peerRounds
	}
	return h.rounds
}

// runTrial runs one contender once, in a process and a directory of its own, and adds what it measures to r.
func (h *harness) runTrial(ctx context.Context, c contest, r *contenderResult) (err error) {
	dir, err := os.MkdirTemp(h.work, "trial")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	t := job.Trial{
		Job: c.Job, Input: c.input.path, Output: filepath.Join(dir, "output"), TempDir: filepath.Join(dir, "temp"), Profile: h.profile,
		// A baseline's worker may do the whole job first, whatever it is told.
		WarmUp: h.warmUp || c.Job.Budget == inMemory || slices.Contains(c.contenders(), "baseline"),
	}
	t.Workers = r.Workers
	if c.serial && t.Profile == "" {
		t.Profile = filepath.Join(dir, "profile")
	}
	if err := os.Mkdir(t.TempDir, 0o777); err != nil {
		return err
	}
	program, _ := splitWorkers(r.Name)
	command := h.programs[program].command
	if t.Kind == job.Pipeline {
		command = func(t job.Trial) []string { return scriptCommand(h.bin, program, t) }
	}
	u, printed, err := h.meter(ctx, filepath.Join(dir, "usage"), t, command(t))
	wroteLines := c.lines != nil && program != "direct"
	if err == nil && wroteLines && t.Available > 0 {
		var flushing float64
		flushing, err = flushTime(t)
		u.seconds += flushing
	}
	switch {
	case err != nil:
	case t.Kind == job.Pipeline:
		err = checkScript(t)
	case !wroteLines:
		u.resident = max(0, u.resident-c.input.loadedBy(program))
		u.seconds, u.cpuSeconds, err = printedTimes(printed)
	case program == "floor":
		err = c.lines.checkCopied(t.Output)
	default:
		err = c.lines.checkSorted(t.Output)
	}
	if err != nil {
		return err
	}
	r.Seconds, r.CPUSeconds = append(r.Seconds, u.seconds), append(r.CPUSeconds, u.cpuSeconds)
	r.PeakResident = max(r.PeakResident, u.resident)
	r.BytesSpilled = max(r.BytesSpilled, int64(printedStat(printed, "bytes spilled")))
	r.MergePasses = max(r.MergePasses, int(printedStat(printed, "merge passes")))
	if program == "direct" {
		r.WriteRates = append(r.WriteRates, printedStat(printed, "bytes written a second"))
		r.ReadRates = append(r.ReadRates, printedStat(printed, "bytes read a second"))
	}
	if c.serial {
		return r.Samples.add(t.Profile)
	}
	return nil
}

// usage is what one trial took.
type usage struct {
	seconds, cpuSeconds float64
	resident            int64
}

// meter runs a command under the meter, which reports by way of a file, and returns all that it printed.
func (h *harness) meter(ctx context.Context, file string, t job.Trial, argv []string) (u usage, printed string, err error) {
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, filepath.Join(h.bin, "meter"), append([]string{file}, argv...)...)
	cmd.Stderr = &stderr
	cmd.Env = append(os.Environ(), profileVariable+"="+t.Profile)
	if t.Workers > runtime.GOMAXPROCS(0) {
		cmd.Env = append(cmd.Env, fmt.Sprint("GOMAXPROCS=", t.Workers))
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // the meter then kills the command
	cmd.WaitDelay = 10 * time.Second
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return u, "", fmt.Errorf("not done after %v", h.timeout)
	}
	if err != nil {
		return u, "", fmt.Errorf("%s%w", &stderr, err)
	}
	report, err := os.ReadFile(file)
	if err != nil {
		return u, "", err
	}
	_, err = fmt.Sscan(string(report), &u.seconds, &u.cpuSeconds, &u.resident)
	return u, string(out) + stderr.String(), err
}

// printedTimes returns the seconds that a program timed itself at, as a line that starts "SECONDS s",
// or as the medians of what DuckDB's .timer gives. CPU time is 0 if it gave none.
func printedTimes(printed string) (wall, cpu float64, err error) {
	var walls, cpus []float64
	for line := range strings.Lines(printed) {
		var user, system float64
		if _, err := fmt.Sscanf(line, "Run Time (s): real %f user %f sys %f", &wall, &user, &system); err == nil {
			walls, cpus = append(walls, wall), append(cpus, user+system)
		} else if _, err := fmt.Sscanf(line, "%f s", &wall); err == nil {
			return wall, printedStat(printed, "CPU seconds"), nil
		}
	}
	if walls == nil {
		return 0, 0, fmt.Errorf("printed %q, not a time", printed)
	}
	return median(walls), median(cpus), nil
}

// printedStat returns the number in the last line of the form "NAME: NUMBER", or 0 if there is none.
func printedStat(printed, name string) (number float64) {
	for line := range strings.Lines(printed) {
		_, _ = fmt.Sscanf(line, name+": %f", &number) // other lines leave it as it is
	}
	return number
}

var (
	outOfMemory = regexp.MustCompile(`(?i)out ?of ?memory`)
	errorLine   = regexp.MustCompile(`(?im)^.*(wrong output|error|exception|panic).*$`)
)

// cause picks, from what a program said when it failed, a line that fits a table.
func cause(text string) string {
	line := errorLine.FindString(text)
	if line == "" {
		line, _, _ = strings.Cut(text, "\n")
	}
	return fmt.Sprintf("%.160s", strings.ReplaceAll(line, "|", "/"))
}

// fail notes why a contender has no time. All that tungsort said goes to standard error.
func (r *contenderResult) fail(err error) {
	*r = contenderResult{Name: r.Name, Title: r.Title, Workers: r.Workers, Problem: "failed: " + cause(err.Error())}
	if ours(r.Name) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", r.Name, err)
	} else if outOfMemory.MatchString(err.Error()) {
		r.Problem = "cannot sort within the budget"
	}
}
