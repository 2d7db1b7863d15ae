package memory

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/memory/internal/pool"
	"github.com/tungsort/tungsort/page"
)

var (
	// ErrOutOfMemory reports a request that no spill could make room for.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrClosed reports the use of something after its Close.
	ErrClosed = errors.New("closed")
)

// Options configure a [Manager].
type Options struct {
	// Limit is the budget in bytes. It must be positive.
	Limit int64
	// Source, if set, maps and unmaps every page, and may be called from several
	// goroutines at once. By default pages are mapped anonymously (on the heap in
	// race builds), and freed ones are kept for reuse while the budget has room.
	Source page.Source
	// Logger, if set, is told of spills that the manager asks for, of refused
	// requests and of changes of the limit.
	Logger *slog.Logger
}

// A Manager is one budget. Any goroutine may call it.
type Manager struct {
	log *slog.Logger

	// mu guards the manager, its pool, and all of its tasks and consumers. It is
	// never held across a call to a Spiller, a Source or the system.
	mu        sync.Mutex
	limit     int64
	held      int64 // bytes in use; with those that the pool caches, within the limit
	peak      int64
	reserved  int64 // the sum of the tasks' reservations
	charged   int64 // the sum of the tasks' charges
	yieldable int64 // the part of charged that spills could make idle
	tasks     []*Task
	spillable []*Task  // those that have something to spill, in no order
	serials   int64    // numbers the consumers
	claims    []*claim // requests that wait for spills, oldest first
	queue     queue
	counters  Counters
	pool      *pool.Pool
	closed    bool
}

// NewManager returns a budget of opts.Limit bytes. It maps nothing yet.
func NewManager(opts Options) (*Manager, error) {
	if opts.Limit <= 0 {
		return nil, fmt.Errorf("memory: Limit is %d, and must be positive", opts.Limit)
	}
	m := &Manager{limit: opts.Limit, log: opts.Logger}
	if m.log == nil {
		m.log = slog.New(slog.DiscardHandler)
	}
	switch {
	case opts.Source != nil:
		m.pool = pool.New(opts.Source, pool.Direct, &m.mu)
	case race.Enabled:
		m.pool = pool.New(page.Heap{}, pool.Reuse, &m.mu)
	default:
		m.pool = pool.New(page.Mmap{}, pool.Regions, &m.mu)
	}
	return m, nil
}

// SetLimit changes the budget, and asks consumers to spill until they fit in it.
//
// A limit below the sum of the reservations is an [ErrOutOfMemory] that changes
// nothing. If consumers decline to spill far enough, or ctx ends first, SetLimit
// returns an error too, but the new limit stands: nothing is granted beyond a
// reservation until they have shrunk. A call to [Manager.Admit] that waits for more
// than the new limit is refused.
func (m *Manager) SetLimit(ctx context.Context, limit int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.closed:
		return fmt.Errorf("memory manager: %w", ErrClosed)
	case limit <= 0:
		return fmt.Errorf("memory: the limit is %d, and must be positive", limit)
	case limit < m.reserved:
		return fmt.Errorf("%w: a limit of %d bytes is below the %d that are reserved", ErrOutOfMemory, limit, m.reserved)
	}
	m.limit = limit
	m.queue.wakeAbove(limit)
	m.advanceQueue()
	m.pool.Trim(m.room())
	m.unlocked(func() { m.log.InfoContext(ctx, "memory limit set", "limit", limit) })
	ok, err := m.makeRoom(ctx, &claim{reach: reachAll})
	if err == nil && !ok {
		err = fmt.Errorf("%w: %d bytes could not be spilled down to the limit of %d; %s",
			ErrOutOfMemory, m.charged, m.limit, m.largestHolders())
	}
	m.pool.Await(m.room) // last, since it lets the figures above change
	return err
}

// Close unmaps the pages kept for reuse. With a consumer or sorter still open,
// it returns an error and changes nothing. Otherwise calls to [Manager.Admit] that
// are waiting return [ErrClosed]. It is safe to call twice.
func (m *Manager) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.ContainsFunc(m.tasks, func(t *Task) bool { return len(t.consumers) > 0 }) {
		return fmt.Errorf("memory: close the manager's consumers first; %s", m.largestHolders())
	}
	m.closed = true
	m.queue.wakeAbove(0)
	return m.pool.Close()
}

// unlocked runs f with m.mu released.
func (m *Manager) unlocked(f func()) {
	m.mu.Unlock()
	defer m.mu.Lock()
	f()
}

// refuse counts and logs an ErrOutOfMemory, and returns it. It releases m.mu meanwhile.
func (m *Manager) refuse(ctx context.Context, err error) error {
	m.counters.Refusals++
	m.unlocked(func() { m.log.WarnContext(ctx, "memory request refused", "error", err) })
	return err
}

// room returns the bytes that the pool may keep.
func (m *Manager) room() int64 {
	if m.closed {
		return 0
	}
	return m.limit - m.held
}

func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
