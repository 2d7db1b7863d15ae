package main

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

// A collector exports a budget and a scratch disk. It reads them when it is scraped, and
// takes one snapshot each time, so the budget's figures agree with each other.
type collector struct {
	manager *memory.Manager
	disk    *scratch.Disk
}

// Describe implements prometheus.Collector.
func (c collector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

// Collect implements prometheus.Collector.
func (c collector) Collect(out chan<- prometheus.Metric) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	export := func(kind prometheus.ValueType, name string, value float64, help string) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("tungsort_"+name, help, nil, nil), kind, value)
	}
	s := c.manager.Snapshot()
	export(gauge, "memory_limit_bytes", float64(s.Limit), "The budget.")
	export(gauge, "memory_held_bytes", float64(s.Held), "Memory in use.")
	export(gauge, "memory_reserved_bytes", float64(s.Reserved), "Memory set aside, whether in use or not.")
	export(gauge, "memory_cached_bytes", float64(s.Cached), "Free pages kept for reuse.")
	export(gauge, "admitted_tasks", float64(s.Admitted), "Admitted tasks that are open.")
	export(gauge, "queued_tasks", float64(s.Queued), "Tasks that wait to be admitted.")
	export(gauge, "queued_bytes", float64(s.QueuedBytes), "The reserves that waiting tasks ask for.")
	export(gauge, "scratch_used_bytes", float64(c.disk.Used()), "Bytes in scratch files.")

	n := s.Counters
	export(counter, "spill_requests_total", float64(n.SpillRequests), "Spills that the manager asked for.")
	export(counter, "spilled_bytes_total", float64(n.SpilledBytes), "Memory that those spills gave back.")
	export(counter, "refusals_total", float64(n.Refusals), "Requests and admissions refused for want of memory.")
	export(counter, "admissions_total", float64(n.Admissions), "Tasks admitted.")
	export(counter, "admission_waits_total", float64(n.Waits), "Tasks that had to wait.")
	export(counter, "admission_wait_seconds_total", n.WaitTime.Seconds(), "Time that tasks have waited.")
}
