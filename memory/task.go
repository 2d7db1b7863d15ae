package memory

import (
	"cmp"
	"fmt"
	"math"
)

// noLimit is the limit of a task that has none.
const noLimit = math.MaxInt64

// A Task is a group of consumers that is owed an equal share of the budget from
// its creation to its Close. What it does not use of that adds to the shares of
// the others. One from [Manager.Admit] may also have a reserve, which it is always
// owed, and a limit, which it never passes. Any goroutine may call it.
type Task struct {
	m     *Manager
	name  string
	limit int64 // bounds sums.charged

	// Guarded by m.mu.
	sums
	consumers []*Consumer
	held      int64
	peak      int64
	index     int // in m.spillable, while spillable is positive
	spills    int64
	waits     int64
	admitted  bool // it counts in m.queue.admitted
	closed    bool
}

// sums are the figures of a task that decide what it keeps from other tasks.
//
// A task's reserve is a floor under its consumers together, as a consumer's reservation is
// under what it holds. With a reserve of 10, consumers that are charged 4 cost the budget
// 10, and their spills help no other task. Charged 15, they cost 15, and could give up 5.
type sums struct {
	reserve   int64 // set aside by Admit
	reserved  int64 // the consumers' reservations
	charged   int64 // the consumers' charges
	spillable int64 // the part of charged that the consumers could spill
}

func (s sums) plus(o sums) sums {
	return sums{s.reserve + o.reserve, s.reserved + o.reserved, s.charged + o.charged, s.spillable + o.spillable}
}

func (s sums) minus(o sums) sums {
	return sums{s.reserve - o.reserve, s.reserved - o.reserved, s.charged - o.charged, s.spillable - o.spillable}
}

// charge returns how much of the budget the task keeps from others.
func (s sums) charge() int64 { return max(s.charged, s.reserve) }

// reservation returns the part of the charge that is set aside.
func (s sums) reservation() int64 { return max(s.reserved, s.reserve) }

// yieldable returns the part of the charge that spills could give to other tasks.
func (s sums) yieldable() int64 { return min(s.spillable, s.charge()-s.reserve) }

// unusedReserve returns the part of the charge that no consumer has taken.
func (s sums) unusedReserve() int64 { return s.charge() - s.charged }

// NewTask adds a task with no reserve and no limit. It never waits. The name
// appears in snapshots, logs and errors.
func (m *Manager) NewTask(name string) *Task { return m.newCappedTask(name, 0) }

// newCappedTask is NewTask with a limit, or 0 for none.
func (m *Manager) newCappedTask(name string, limit int64) *Task {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.addTask(name, limit)
}

func (m *Manager) addTask(name string, limit int64) *Task {
	t := &Task{m: m, name: name, limit: cmp.Or(limit, noLimit)}
	m.tasks = append(m.tasks, t)
	return t
}

// Close gives up the task's share and its reserve. With a consumer or sorter still
// open, it returns an error and changes nothing. It is safe to call twice.
func (t *Task) Close() error {
	m := t.m
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(t.consumers) > 0 {
		return fmt.Errorf("memory: task %q still has the consumer %q", t.name, t.consumers[0].name)
	}
	t.closed = true
	m.tasks = without(m.tasks, t)
	t.add(sums{reserve: -t.reserve})
	if t.admitted {
		t.admitted = false
		m.queue.noteClosed()
	}
	return nil
}

// add changes the task's sums, and all that the manager derives from them.
func (t *Task) add(change sums) {
	m, before := t.m, t.sums
	t.sums = before.plus(change)
	m.charged += t.charge() - before.charge()
	m.reserved += t.reservation() - before.reservation()
	m.yieldable += t.yieldable() - before.yieldable()
	switch {
	case before.spillable == 0 && t.spillable > 0:
		t.index, m.spillable = len(m.spillable), append(m.spillable, t)
	case before.spillable > 0 && t.spillable == 0:
		last := len(m.spillable) - 1
		moved := m.spillable[last]
		m.spillable[t.index], moved.index = moved, t.index
		m.spillable[last], m.spillable = nil, m.spillable[:last]
	}
	m.advanceQueue()
}
