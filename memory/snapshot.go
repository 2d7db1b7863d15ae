package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Usage is what a consumer or a task holds and has done.
type Usage struct {
	Held     int64 // bytes in use
	Peak     int64 // the most that Held has been
	Reserved int64 // bytes set aside, whether in use or not
	Spills   int64 // times that it gave memory back at the manager's request
	Waits    int64 // times that it waited for a spill on another goroutine
}

// A Snapshot is the state of a [Manager] at one moment. It is the caller's own.
type Snapshot struct {
	Limit    int64
	Held     int64 // bytes in use
	Peak     int64 // the most that Held has been
	Reserved int64 // bytes set aside, whether in use or not
	Cached   int64 // bytes of free pages kept for reuse; with Held, at most Limit

	Admitted    int   // open tasks that came from Admit
	Queued      int   // calls to Admit that are waiting
	QueuedBytes int64 // the sum of the reserves that they ask for
	Counters    Counters

	Tasks []TaskSnapshot
}

// Counters say what a [Manager] has done since it was made. They only rise.
type Counters struct {
	SpillRequests int64 // calls to a Spiller; a consumer's spills of its own accord are not seen
	SpilledBytes  int64 // the memory that consumers gave back during those calls
	Refusals      int64 // requests and admissions that ended in ErrOutOfMemory, apart from the Try methods'
	Admissions    int64 // tasks that Admit has returned
	// Waits is the number of calls to Admit that could not return at once, since they were
	// behind others, or needed a spill or a release. WaitTime is the sum of their waits.
	// A wait is counted when it ends, whatever its outcome.
	Waits    int64
	WaitTime time.Duration
}

// A TaskSnapshot is the state of a [Task]. Its peak and counts include
// consumers that have closed.
type TaskSnapshot struct {
	Name  string
	Limit int64 // its cap, or 0 for none
	Usage
	Consumers []ConsumerSnapshot
}

// A ConsumerSnapshot is the state of a [Consumer].
type ConsumerSnapshot struct {
	Name string
	Usage
}

// Snapshot returns the state of the open tasks and consumers, oldest first.
func (m *Manager) Snapshot() Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Snapshot{
		Limit: m.limit, Held: m.held, Peak: m.peak, Reserved: m.reserved, Cached: m.pool.Cached(),
		Admitted: m.queue.admitted, Queued: len(m.queue.waiters), QueuedBytes: m.queue.bytes, Counters: m.counters,
	}
	for _, t := range m.tasks {
		ts := TaskSnapshot{Name: t.name, Usage: Usage{Held: t.held, Peak: t.peak, Reserved: t.reservation(), Spills: t.spills, Waits: t.waits}}
		if t.limit != noLimit {
			ts.Limit = t.limit
		}
		for _, c := range t.consumers {
			ts.Consumers = append(ts.Consumers, ConsumerSnapshot{c.name, c.usage()})
		}
		s.Tasks = append(s.Tasks, ts)
	}
	return s
}

// Usage returns the consumer's state. Its peak and counts outlast Close.
func (c *Consumer) Usage() Usage {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	return c.usage()
}

func (c *Consumer) usage() Usage {
	return Usage{Held: c.held, Peak: c.peak, Reserved: c.reserved, Spills: c.spills, Waits: c.waits}
}

// largestHolders names the few largest charges: of consumers, and of unused reserves.
func (m *Manager) largestHolders() string {
	const named = 3
	type holder struct {
		task     *Task
		consumer *Consumer // nil for the task's reserve
		bytes    int64
	}
	var all []holder
	for _, t := range m.tasks {
		for _, c := range t.consumers {
			all = append(all, holder{t, c, c.charge()})
		}
		if unused := t.unusedReserve(); unused > 0 {
			all = append(all, holder{t, nil, unused})
		}
	}
	if len(all) == 0 {
		return "nobody holds any"
	}
	slices.SortStableFunc(all, func(a, b holder) int { return cmp.Compare(b.bytes, a.bytes) })
	var names []string
	for _, h := range all[:min(named, len(all))] {
		name := "the reserve"
		if h.consumer != nil {
			name = strconv.Quote(h.consumer.name)
		}
		names = append(names, fmt.Sprintf("%s of task %q (%d)", name, h.task.name, h.bytes))
	}
	return "the largest holders are " + strings.Join(names, ", ")
}
