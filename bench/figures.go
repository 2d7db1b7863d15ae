package main

import (
	"fmt"
	"maps"
	"slices"
)

// A figure is a number about tungsort in one case that a target can be set for.
type figure string

const (
	spilled        figure = "Bytes spilled over bytes added"
	mergePasses    figure = "Merge passes"
	overBudget     figure = "MiB resident over the budget"
	timeOverPlain  figure = "Time over a plain sort's"
	timeOverDirect figure = "Time over the disk's direct reads and writes"
	cpuOverPlain   figure = "CPU time over a plain sort's"
	serialShare    figure = "Serial share of the CPU time"
	efficiency     figure = "Speed over one worker's, divided by the workers"
	callerSpeedUp  figure = "One caller's speed over one worker's"
)

// measure returns a figure, or false if a contender that it needs has no time.
func (c caseResult) measure(f figure) (float64, bool) {
	all, one, plain, caller := c.timed("tungsort"), c.timed("tungsort-1"), c.timed("tungsort-plain"), c.timed("tungsort-caller")
	direct := c.timed("direct")
	switch {
	case all == nil:
	case f == timeOverDirect && direct != nil:
		return all.Median / direct.Median, true
	case f == spilled:
		return c.spilledBy(all), true
	case f == mergePasses:
		return float64(all.MergePasses), true
	case f == overBudget:
		return float64(all.PeakResident-c.Job.Budget) / mib, true
	case f == timeOverPlain && plain != nil:
		return all.Median / plain.Median, true
	case f == cpuOverPlain && plain != nil && plain.MedianCPU > 0:
		return all.MedianCPU / plain.MedianCPU, true
	case f == serialShare && all.Samples.Total > 0:
		return all.Samples.share(all.Samples.serial()), true
	case f == efficiency && one != nil:
		return one.Ratio / float64(all.Workers), true
	case f == callerSpeedUp && one != nil && caller != nil:
		return one.Median / caller.Median, true
	}
	return 0, false
}

// targetVerdicts says of each of the case's targets whether tungsort met it.
func (c caseResult) targetVerdicts() (verdicts []string) {
	for _, f := range slices.Sorted(maps.Keys(c.Targets)) {
		value, ok := c.measure(f)
		if !ok {
			continue
		}
		bound, met := "at most", value <= c.Targets[f]
		if f == efficiency || f == callerSpeedUp {
			bound, met = "at least", value >= c.Targets[f]
		}
		verdicts = append(verdicts, fmt.Sprintf("%s: %.3g. Goal %s %g: %s.", f, value, bound, c.Targets[f], metOrMissed(met)))
	}
	return verdicts
}
