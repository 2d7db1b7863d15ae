package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/tungsort/tungsort/bench/internal/job"
)

// A harness runs contenders, one process at a time.
type harness struct {
	*options
	bin, data    string
	programs     map[string]peer
	found        map[string]peerStatus // those that have been looked for
	commandBuilt bool
}

func newHarness(ctx context.Context, o *options) (*harness, error) {
	if _, err := os.Stat(sparkScript); err != nil {
		return nil, fmt.Errorf("run this in the repository's bench directory: %w", err)
	}
	h := &harness{options: o, bin: filepath.Join(o.work, "bin"), data: filepath.Join(o.work, "data"), found: map[string]peerStatus{}}
	h.programs = allPeers(h.bin)
	if err := errors.Join(os.MkdirAll(h.bin, 0o777), os.MkdirAll(h.data, 0o777)); err != nil {
		return nil, err
	}
	_, err := output(ctx, "go", "build", "-o", h.bin, "./internal/meter", "./internal/worker")
	return h, err
}

// buildCommand builds cmd/tungsort as its users do: in its own module.
func (h *harness) buildCommand(ctx context.Context, flags ...string) error {
	if h.commandBuilt {
		return nil
	}
	h.commandBuilt = true
	argv := append([]string{"go", "build", "-C", "..", "-o", h.bin}, flags...)
	_, err := output(ctx, append(argv, "./cmd/tungsort")...)
	return err
}

// find prepares a contender's program the first time that it is needed.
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

// runCase lets the contenders take turns, starting each round with the next one.
// One that fails is not run again, and does not stop the others.
func (h *harness) runCase(ctx context.Context, c benchCase) (caseResult, error) {
	in, err := prepareInput(h.data, c.Job)
	if err != nil {
		return caseResult{}, err
	}
	c.Job.Data.N = in.n
	result := caseResult{benchCase: c}
	for _, name := range c.contenders() {
		status := h.find(ctx, name)
		r := &contenderResult{Name: name, Title: status.Title}
		if status.Missing != "" {
			r.Problem = "missing; install it with `" + status.Install + "`"
		}
		result.Results = append(result.Results, r)
		if ours(name) && c.Job.Kind == job.Lines {
			if err := h.buildCommand(ctx); err != nil {
				return result, err
			}
		}
	}
	for round := range h.rounds {
		for i := range result.Results {
			r := result.Results[(round+i)%len(result.Results)]
			if r.Problem != "" {
				continue
			}
			seconds, resident, err := h.runTrial(ctx, r.Name, c.Job, in)
			if ctx.Err() != nil {
				return result, context.Cause(ctx)
			}
			if err != nil {
				r.fail(err)
				continue
			}
			r.Seconds, r.PeakResident = append(r.Seconds, seconds), max(r.PeakResident, resident)
		}
	}
	result.summarize()
	return result, nil
}

// runTrial runs one contender once, in a process and a directory of its own.
func (h *harness) runTrial(ctx context.Context, name string, j job.Job, in input) (seconds float64, resident int64, err error) {
	dir, err := os.MkdirTemp(h.work, "trial")
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	t := job.Trial{
		Job: j, Input: in.path, Output: filepath.Join(dir, "output"), TempDir: filepath.Join(dir, "temp"),
		Workers: runtime.GOMAXPROCS(0), Profile: h.profile,
	}
	if err := os.Mkdir(t.TempDir, 0o777); err != nil {
		return 0, 0, err
	}
	printed, seconds, resident, err := h.meter(ctx, filepath.Join(dir, "usage"), h.programs[name].command(t))
	if err != nil {
		return 0, 0, err
	}
	if j.Kind != job.Lines {
		if _, err := fmt.Sscanf(printed, "%f s", &seconds); err != nil {
			return 0, 0, fmt.Errorf("printed %q, not a time", printed)
		}
		return seconds, max(0, resident-in.loaded), nil
	}
	sorted, err := tallyFile(t.Output, j)
	switch {
	case err != nil:
		return 0, 0, err
	case name == "floor":
		return seconds, resident, sorted.Holds(in.lines)
	}
	return seconds, resident, sorted.Sorts(in.lines)
}

// meter runs a command under the meter, which reports by way of the file usage.
func (h *harness) meter(ctx context.Context, usage string, argv []string) (printed string, seconds float64, resident int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, filepath.Join(h.bin, "meter"), append([]string{usage}, argv...)...)
	cmd.Stderr = &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // the meter then kills the command
	cmd.WaitDelay = 10 * time.Second
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", 0, 0, fmt.Errorf("not done after %v", h.timeout)
	}
	if err != nil {
		return "", 0, 0, fmt.Errorf("%s%w", &stderr, err)
	}
	report, err := os.ReadFile(usage)
	if err != nil {
		return "", 0, 0, err
	}
	_, err = fmt.Sscan(string(report), &seconds, &resident)
	return string(out), seconds, resident, err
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
	r.Seconds, r.PeakResident = nil, 0
	r.Problem = "failed: " + cause(err.Error())
	if ours(r.Name) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", r.Name, err)
	} else if outOfMemory.MatchString(err.Error()) {
		r.Problem = "cannot sort within the budget"
	}
}
