package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tungsort/tungsort/bench/internal/host"
	"github.com/tungsort/tungsort/bench/internal/job"
)

const diskSuite = "disk"

// largerThanMemory has the cases that run while a holder has most of the machine's memory.
func largerThanMemory() []benchCase {
	besideSpark := []string{"tungsort", "direct", "spark-huge"}
	return []benchCase{{
		Name: "disk/records-128m", Title: "Records, 128 MiB", Targets: targets{timeOverDirect: 1.5},
		Job: records(standard(60*million), 128*mib), only: besideSpark,
	}, {
		Name: "disk/records-32m", Title: "Records, 32 MiB", Targets: targets{timeOverDirect: 2.2},
		Job: records(standard(60*million), 32*mib), only: besideSpark,
	}, {
		Name: "disk/lines", Title: "Random lines, 128 MiB", Targets: targets{timeOverDirect: 1.5},
		Job:  lines(uniform(50*million, 100), 128*mib),
		only: []string{"tungsort", "direct", "gnu", "duckdb", "duckdb-roomy"},
	}, {
		Name: "disk/shuffle", Title: "Shuffle, 200 partitions", Targets: targets{timeOverDirect: 1.5},
		Job: mapTask(standard(52*million), 200, ""), only: besideSpark,
	}}
}

// A holder is the process that keeps the machine's memory from the contenders.
type holder struct {
	cmd      *exec.Cmd
	requests io.Closer
	pipes    *bufio.ReadWriter
	stderr   strings.Builder
}

// startHolder starts the holder in the directory bin. It takes nothing until it is asked to.
func startHolder(ctx context.Context, bin string, leave int64) (*holder, error) {
	h := &holder{cmd: exec.CommandContext(ctx, filepath.Join(bin, "holder"), fmt.Sprint(leave))}
	h.cmd.Stderr = &h.stderr
	requests, err := h.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := h.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	h.requests, h.pipes = requests, bufio.NewReadWriter(bufio.NewReader(answers), bufio.NewWriter(requests))
	return h, h.cmd.Start()
}

var errHolderEnded = errors.New("the process that holds the memory has ended")

// ask sends the holder a request, "hold" or "look", and returns the bytes that are then available.
func (h *holder) ask(request string) (available int64, err error) {
	fmt.Fprintln(h.pipes, request)
	err = h.pipes.Flush()
	if err == nil {
		_, err = fmt.Fscanln(h.pipes, &available)
	}
	if err != nil {
		ended := h.release()
		return 0, fmt.Errorf("%w: %s%w", errHolderEnded, &h.stderr, cmp.Or(ended, err))
	}
	return available, nil
}

// release returns once the memory is free again.
func (h *holder) release() error {
	_ = h.requests.Close() // it fails only if the holder has ended, which Wait reports
	return h.cmd.Wait()
}

// releaseMemory ends the shortage, if there is one.
func (h *harness) releaseMemory() {
	if h.holder != nil {
		_ = h.holder.release() // one that ended too soon has failed its trial
		h.holder = nil
	}
}

// startShortage leaves the job's bytes of memory available, with its input out of the page cache
// and the disk at rest. It returns what is available.
func (h *harness) startShortage(ctx context.Context, c contest) (available int64, err error) {
	if h.holder == nil {
		if h.holder, err = startHolder(ctx, h.bin, c.Job.Available); err != nil {
			return 0, err
		}
	}
	if err := host.Settle(h.work); err != nil {
		return 0, err
	}
	if c.input.path != "" {
		if err := host.Uncache(c.input.path); err != nil {
			return 0, err
		}
	}
	return h.askHolder("hold")
}

// shortageLasted returns an error if the holder has ended, as it does when a contender runs the
// machine out of memory. The next startShortage then starts another.
func (h *harness) shortageLasted() error {
	_, err := h.askHolder("look")
	return err
}

func (h *harness) askHolder(request string) (available int64, err error) {
	if available, err = h.holder.ask(request); err != nil {
		h.holder = nil
	}
	return available, err
}

// flushTime returns the seconds that it takes to put on the disk what a command left in the page cache.
func flushTime(t job.Trial) (float64, error) {
	start := time.Now()
	err := host.Flush(t.Output)
	return time.Since(start).Seconds(), err
}

// shortage words the memory that is available.
func shortage(available int64) string {
	return humanize.Bytes(uint64(available)) + " of memory available"
}
