// Worker runs one of the contenders that are written in Go, checks its output
// and prints the seconds that count.
//
//	worker CONTENDER TRIAL-AS-JSON
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
)

// A contender prepares a trial, outside the timing. What it maps lasts until the process exits.
type contender func(t job.Trial) (pass, error)

// A pass does the work once, checks the output, and returns the time that counts.
// A rehearsal is not timed: it takes fewer records, and checks them more thoroughly.
type pass func(rehearsal bool) (timing, error)

// trialFor returns t as a pass does it. A rehearsal is also spared the waits that t builds in.
func trialFor(t job.Trial, rehearsal bool) job.Trial {
	if !rehearsal {
		return t
	}
	t.Data.N = min(t.Data.N, job.MaxRehearsal)
	if t.Scratch != job.Encrypted {
		t.Scratch = ""
	}
	if t.Compare == job.SleepingComparator {
		t.Compare = job.Comparator
	}
	return t
}

func contenders() map[string]contender {
	return map[string]contender{
		"pairs/tungsort":   pairs(tungsortPairs),
		"pairs/floor":      floorCopy(16),
		"packed/tungsort":  tungsortPacked,
		"packed/floor":     floorCopy(8),
		"records/tungsort": records(tungsortRecords, (*data.Tally).Sorts),
		"records/lanrat":   sorting(lanratRecords),
		"records/slices":   sorting(slicesRecords),
		"records/floor":    moving(floorRecords),
		"batches/tungsort": sorting(tungsortBatches),
		"batches/slices":   sorting(slicesBatches),
		"shuffle/tungsort": tungsortShuffle,
	}
}

func main() {
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(name, trial string) error {
	var t job.Trial
	if err := json.Unmarshal([]byte(trial), &t); err != nil {
		return err
	}
	if name == "direct" {
		return direct(t)
	}
	name = string(t.Kind) + "/" + name
	if name == "lines/floor" {
		return floorLines(t) // timed from outside, as the commands are
	}
	prepare, ok := contenders()[name]
	if !ok {
		return fmt.Errorf("unknown contender %s", name)
	}
	once, err := prepare(t)
	if err != nil {
		return err
	}
	if _, err := once(true); err != nil {
		return err
	}
	if t.WarmUp && t.Data.N > job.MaxRehearsal {
		if _, err := once(false); err != nil {
			return err
		}
	}
	runtime.GC()

	times := make([]timing, t.Runs())
	err = profiled(t.Profile, func() (err error) {
		for i := 0; i < len(times) && err == nil; i++ {
			times[i], err = once(false)
		}
		return err
	})
	if err != nil {
		return err
	}
	slices.SortFunc(times, func(a, b timing) int { return cmp.Compare(a.wall, b.wall) })
	median := times[len(times)/2]
	_, err = fmt.Printf("%.9f s\nCPU seconds: %.6f\n", median.wall.Seconds(), median.cpu.Seconds())
	return err
}

// A timing is how long some work took, on the clock and summed over the process's threads.
type timing struct{ wall, cpu time.Duration }

// stopwatch returns a function that gives the timing from now to its call.
func stopwatch() func() timing {
	cpu, start := cpuTime(), time.Now()
	return func() timing { return timing{time.Since(start), cpuTime() - cpu} }
}

// profiled calls f, and writes a CPU profile of it if there is a path.
func profiled(path string, f func() error) (err error) {
	if path == "" {
		return f()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return f()
}
