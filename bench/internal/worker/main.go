// Worker runs one of the contenders that are written in Go, checks its output
// and prints the seconds that count.
//
//	worker CONTENDER TRIAL-AS-JSON
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/tungsort/tungsort/bench/internal/job"
)

// A contender prepares a trial, outside the timing. What it maps lasts until the process exits.
type contender func(t job.Trial) (pass, error)

// A pass does the work once, checks the output, and returns the time that counts.
type pass func(warmUp bool) (time.Duration, error)

func contenders() map[string]contender {
	return map[string]contender{
		"pairs/tungsort":   pairs(tungsortPairs),
		"pairs/slices":     pairs(slicesPairs),
		"pairs/floor":      floorCopy(16),
		"packed/tungsort":  tungsortPacked,
		"packed/floor":     floorCopy(8),
		"records/tungsort": sorting(tungsortRecords),
		"records/lanrat":   sorting(lanratRecords),
		"records/slices":   sorting(slicesRecords),
		"records/floor":    moving(floorRecords),
		"batches/tungsort": sorting(tungsortBatches),
		"batches/slices":   sorting(slicesBatches),
		"shuffle/tungsort": tungsortShuffle,
		"shuffle/floor":    floorShuffle,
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
	runtime.GC()

	times := make([]time.Duration, t.Runs())
	err = profiled(t.Profile, func() (err error) {
		for i := 0; i < len(times) && err == nil; i++ {
			times[i], err = once(false)
		}
		return err
	})
	if err != nil {
		return err
	}
	slices.Sort(times)
	_, err = fmt.Printf("%.9f s\n", times[len(times)/2].Seconds())
	return err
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
