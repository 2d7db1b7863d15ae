package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// A stage is work that only one goroutine can do at a time. A sample of the profile is in it if its
// stack has one of the functions. One that ends in a dot stands for all the methods of a type.
type stage struct {
	name      string
	functions []string
}

// has reports whether a stack, with a function on each line, is in the stage.
func (s stage) has(stack string) bool {
	return slices.ContainsFunc(s.functions, func(function string) bool {
		if !strings.HasSuffix(function, ".") {
			function += "\n"
		}
		return strings.Contains(stack, function)
	})
}

// outputWrite is serial too, but it is the kernel's, and any sort into one file has it.
const outputWrite = "the kernel's write of the output"

// A sample that is in no serial stage has this name.
const parallel = ""

// serialStages lists the stages. A sample counts for the first that matches.
var serialStages = []stage{
	{outputWrite, []string{"extsorter.write"}},
	{"holding the budget's lock", []string{"memory.(*Manager).", "memory.(*Task).", "memory.(*Consumer)."}},
	{"holding the controller's or the pool's lock", []string{
		"plan.Next", "(*controller).observe", "(*controller).replace", "(*controller).endJob", "workers.(*Pool).Start", "workers.(*Pool).take",
	}},
	// Whoever waits for a job does jobs, which any worker could have done.
	{parallel, []string{"workers.(*Job).run"}},
	{"ending the input and splitting the output", []string{"(*UnsafeExternalSorter).Finish", "extsorter.(*Result).Split"}},
	// The reader of a range has a merge of its own. One output has one for all workers.
	{"cutting one output into ranges, and delivering them", []string{"(*UnsafeExternalSorter).WriteSorted", "(*UnsafeExternalSorter).Sorted"}},
}

// untimed matches the worker's check of its output, which the profile covers and the timing does not.
var untimed = regexp.MustCompile(`(?m)^main\.tallyInput$`)

// samples counts the samples of CPU profiles.
type samples struct {
	Total  int64
	Stages map[string]int64 // those in each of serialStages
}

// add counts the samples of the profile in a file.
func (s *samples) add(path string) error {
	p, err := readFile(path, profile.Parse)
	if err != nil {
		return err
	}
	for _, sample := range p.Sample {
		var stack strings.Builder
		for _, location := range slices.Backward(sample.Location) {
			for _, line := range slices.Backward(location.Line) { // more than one if calls were inlined
				stack.WriteString(line.Function.Name + "\n")
			}
		}
		s.count(stack.String(), sample.Value[0])
	}
	return nil
}

func (s *samples) count(stack string, n int64) {
	if untimed.MatchString(stack) {
		return
	}
	if s.Total += n; s.Stages == nil {
		s.Stages = map[string]int64{}
	}
	if i := slices.IndexFunc(serialStages, func(st stage) bool { return st.has(stack) }); i >= 0 && serialStages[i].name != parallel {
		s.Stages[serialStages[i].name] += n
	}
}

// serial returns the samples in all stages but outputWrite.
func (s samples) serial() (n int64) {
	for name, count := range s.Stages {
		if name != outputWrite {
			n += count
		}
	}
	return n
}

func (s samples) share(n int64) float64 { return float64(n) / float64(s.Total) }

func (s samples) percent(n int64) string { return fmt.Sprintf("%.1f%%", 100*s.share(n)) }

// byStage returns a line for each stage that has samples.
func (s samples) byStage() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Stages)) {
		lines = append(lines, fmt.Sprintf("%s of %d samples: %s.", s.percent(s.Stages[name]), s.Total, name))
	}
	return lines
}
