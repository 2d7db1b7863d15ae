package memory

import (
	"cmp"
	"errors"
	"fmt"
)

const defaultMemoryLimit = 64 << 20

// LeaseOptions are the fields by which the options of a sorter, or of any other operator,
// say where its memory comes from:
//
//	nothing, or MemoryLimit    a budget of its own
//	Manager                    a task of its own in a shared budget
//	Manager and MemoryLimit    the same, capped
//	Task                       a task that it shares
type LeaseOptions struct {
	// MemoryLimit is the size of the budget, where 0 means 64 MiB. Beside Manager it is
	// the task's limit, where 0 means none.
	MemoryLimit int64
	// Manager is a shared budget.
	Manager *Manager
	// Task is a task to join.
	Task *Task
	// Name is for a task that has to be made.
	Name string
	// LeastLimit is the least MemoryLimit that the operator can work in. A lower one is
	// [ErrOutOfMemory].
	LeastLimit int64
}

// A Lease is the task that an operator runs in, and whatever had to be made to provide it.
type Lease struct {
	// Task is for the operator's consumers.
	Task *Task
	// Manager is the task's budget.
	Manager *Manager

	ownsTask, ownsManager bool
}

// NewLease joins or makes the task that the options describe. It never waits, and reserves nothing.
func NewLease(opts LeaseOptions) (*Lease, error) {
	limit := opts.MemoryLimit
	if opts.Manager == nil {
		limit = cmp.Or(limit, defaultMemoryLimit)
	}
	switch {
	case opts.Task != nil && (opts.Manager != nil || opts.MemoryLimit != 0):
		return nil, errors.New("set at most one of MemoryLimit, Manager and Task, or MemoryLimit beside Manager as a cap")
	case opts.Task != nil:
		return &Lease{Task: opts.Task, Manager: opts.Task.m}, nil
	case limit < 0:
		return nil, fmt.Errorf("MemoryLimit is %d, and must not be negative", limit)
	case limit > 0 && limit < opts.LeastLimit:
		return nil, fmt.Errorf("%w: MemoryLimit is %d, and these options need at least %d", ErrOutOfMemory, limit, opts.LeastLimit)
	case opts.Manager != nil:
		return &Lease{Task: opts.Manager.newCappedTask(opts.Name, limit), Manager: opts.Manager, ownsTask: true}, nil
	}
	m, err := NewManager(Options{Limit: limit})
	if err != nil {
		return nil, err
	}
	return &Lease{Task: m.NewTask(opts.Name), Manager: m, ownsTask: true, ownsManager: true}, nil
}

// Close closes the task and the manager, if the lease made them. Close the operator's
// consumers first. It is safe to call twice.
func (l *Lease) Close() (err error) {
	if l.ownsTask {
		err = l.Task.Close()
	}
	if l.ownsManager {
		err = errors.Join(err, l.Manager.Close())
	}
	return err
}
