package fuzz

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

// A budgetModel keeps its own books beside a manager, and knows from them what each call
// must do. It runs in a synctest bubble, and lets every waiter settle after each step.
type budgetModel struct {
	t *testing.T
	r *rand.Rand
	m *memory.Manager

	limit    int64
	waiting  []*modelTask // in order of arrival
	open     []*modelTask
	counters memory.Counters // apart from the waits
	spills   sync.Mutex      // guards the counts of spills: SetLimit and a waiter may ask at once
}

type modelTask struct {
	opts      memory.TaskOptions
	task      *memory.Task
	err       error // of Admit
	cancel    context.CancelFunc
	cancelled bool
	consumers []*modelConsumer
}

type modelConsumer struct {
	*memory.Consumer
	pinned         bool
	held, reserved int64
}

func (c *modelConsumer) charge() int64 { return max(c.held, c.reserved) }

// floor is what no spill can take from the consumer.
func (c *modelConsumer) floor() int64 {
	if c.pinned {
		return c.charge()
	}
	return c.reserved
}

func (c *modelConsumer) reservation() int64 { return c.reserved }

// A figure is charge, floor or reservation.
type figure func(*modelConsumer) int64

func (q *modelTask) limit() int64 { return cmp.Or(q.opts.Limit, math.MaxInt64) }

// sum adds up a figure of the task's consumers, apart from one.
func (q *modelTask) sum(f figure, except *modelConsumer) (n int64) {
	for _, c := range q.consumers {
		if c != except {
			n += f(c)
		}
	}
	return n
}

// sum adds up a figure of the open tasks, apart from one. Each counts for at least its reserve.
func (b *budgetModel) sum(f figure, except *modelTask) (n int64) {
	for _, q := range b.open {
		if q != except {
			n += max(q.sum(f, nil), q.opts.Reserve)
		}
	}
	return n
}

// fits reports whether a consumer can have n bytes, once all others are down to a figure.
func (b *budgetModel) fits(q *modelTask, c *modelConsumer, n int64, f figure) bool {
	total := q.sum(f, c) + n
	return total <= q.limit() && (total <= q.opts.Reserve || total+b.sum(f, q) <= b.limit)
}

func (b *budgetModel) size() int64 { return b.r.Int64N(pick[int64](b.r, 1, 30, 300, 1200)) }

// expect checks the outcome of a request that must be granted, or else refused.
func (b *budgetModel) expect(granted bool, err error) {
	if granted {
		require.NoError(b.t, err)
	} else {
		require.ErrorIs(b.t, err, memory.ErrOutOfMemory)
		b.counters.Refusals++
	}
}

func (b *budgetModel) arrive() {
	ctx, cancel := context.WithCancel(b.t.Context())
	q := &modelTask{opts: memory.TaskOptions{Reserve: b.size()}, cancel: cancel}
	q.opts.Limit = pick(b.r, 0, q.opts.Reserve, q.opts.Reserve+b.size(), b.size())
	b.waiting = append(b.waiting, q)
	go func() { q.task, q.err = b.m.Admit(ctx, q.opts) }()
}

func (b *budgetModel) addConsumer(q *modelTask) {
	c := &modelConsumer{pinned: b.r.IntN(3) == 0}
	opts, spillsAll := memory.ConsumerOptions{Reserve: b.size()}, b.r.IntN(2) == 0
	if !c.pinned {
		opts.Spiller = memory.SpillFunc(func(_ context.Context, need int64) error {
			assert.Greater(b.t, c.held, c.reserved, "a consumer is asked for its reservation")
			before, freed := c.charge(), min(need, c.held)
			if spillsAll {
				freed = c.held
			}
			c.held -= freed
			c.Release(freed)
			b.spills.Lock()
			defer b.spills.Unlock()
			b.counters.SpillRequests++
			b.counters.SpilledBytes += before - c.charge()
			return nil
		})
	}
	fits := opts.Reserve == 0 || b.fits(q, nil, opts.Reserve, (*modelConsumer).floor)
	var err error
	c.Consumer, err = q.task.NewConsumer(b.t.Context(), opts)
	b.expect(fits, err)
	if fits {
		c.reserved, q.consumers = opts.Reserve, append(q.consumers, c)
	}
}

// use makes one call to a consumer. A call that frees memory may wake a waiter, whose
// goroutine runs the spillers. So the books are changed first, and not touched afterwards.
func (b *budgetModel) use(q *modelTask, c *modelConsumer) {
	ctx, n := b.t.Context(), b.size()
	switch b.r.IntN(6) {
	case 0:
		fits := c.held+n <= c.charge() || b.fits(q, c, c.held+n, (*modelConsumer).charge)
		require.Equal(b.t, fits, n <= c.Available())
		require.Equal(b.t, fits, c.TryAcquire(n))
		if fits {
			c.held += n
		}
	case 1:
		owed := c.held+n <= c.reserved || q.sum((*modelConsumer).floor, c)+c.held+n <= q.opts.Reserve
		err := c.Acquire(ctx, n)
		b.expect(owed || err == nil, err)
		if err == nil {
			c.held += n
		}
	case 2:
		ok, err := c.Reclaim(ctx, n)
		require.NoError(b.t, err)
		require.True(b.t, !ok || c.Available() >= n)
	case 3:
		if n <= c.reserved {
			c.reserved = n
			require.NoError(b.t, c.SetReserve(ctx, n))
			return
		}
		others := (*modelConsumer).floor
		if n <= c.held { // it needs no spill
			others = (*modelConsumer).reservation
		}
		fits := b.fits(q, c, n, others)
		b.expect(fits, c.SetReserve(ctx, n))
		if fits {
			c.reserved = n
		}
	case 4:
		n = min(n, c.held)
		c.held -= n
		c.Release(n)
	case 5:
		q.consumers = slices.DeleteFunc(q.consumers, func(other *modelConsumer) bool { return other == c })
		require.NoError(b.t, c.Close())
	}
}

func (b *budgetModel) closeTask(q *modelTask) {
	for len(q.consumers) > 0 {
		c := q.consumers[0]
		q.consumers = q.consumers[1:]
		require.NoError(b.t, c.Close())
		b.settle()
	}
	b.open = slices.DeleteFunc(b.open, func(other *modelTask) bool { return other == q })
	require.NoError(b.t, q.task.Close())
}

func (b *budgetModel) moveLimit() {
	limit := 500 + b.r.Int64N(1000)
	stands, reached := limit >= b.sum((*modelConsumer).reservation, nil), limit >= b.sum((*modelConsumer).floor, nil)
	if stands {
		b.limit = limit
	}
	require.Equal(b.t, reached, b.m.SetLimit(b.t.Context(), limit) == nil)
}

func (b *budgetModel) step() {
	switch op := b.r.IntN(20); {
	case op < 3:
		b.arrive()
	case op < 4 && len(b.waiting) > 0:
		q := pick(b.r, b.waiting...)
		q.cancelled = true
		q.cancel()
	case op < 5:
		b.moveLimit()
	case len(b.open) == 0:
		b.open = append(b.open, &modelTask{task: b.m.NewTask("not admitted")})
	case op < 7:
		b.closeTask(pick(b.r, b.open...))
	default:
		if q := pick(b.r, b.open...); op < 10 || len(q.consumers) == 0 {
			b.addConsumer(q)
		} else {
			b.use(q, pick(b.r, q.consumers...))
		}
	}
}

// settle lets the waiters run, and checks that just those got in who should have: each in
// turn, until one does not fit beside what the open tasks cannot spill.
func (b *budgetModel) settle() {
	synctest.Wait()
	arrived := b.waiting
	b.waiting = nil
	for _, q := range arrived {
		switch reserve := q.opts.Reserve; {
		case q.cancelled:
			require.ErrorIs(b.t, q.err, context.Canceled)
		case reserve > min(b.limit, q.limit()):
			b.expect(false, q.err)
		case reserve == 0 || len(b.waiting) == 0 && reserve+b.sum((*modelConsumer).floor, nil) <= b.limit:
			require.NotNil(b.t, q.task, "a task that fits is kept waiting")
			b.open = append(b.open, q)
			b.counters.Admissions++
		default:
			require.Nil(b.t, q.task, "a task got in out of turn, or with no room")
			require.NoError(b.t, q.err)
			b.waiting = append(b.waiting, q)
		}
	}
}

// check holds the manager's figures to the books, and the books to the limits.
func (b *budgetModel) check() {
	s := b.m.Snapshot()
	s.Counters.Waits, s.Counters.WaitTime = 0, 0
	require.Equal(b.t, b.counters, s.Counters)
	require.Equal(b.t, len(b.waiting), s.Queued)
	require.Equal(b.t, b.sum((*modelConsumer).reservation, nil), s.Reserved)
	require.LessOrEqual(b.t, s.Reserved, b.limit)
	for _, q := range b.open {
		require.LessOrEqual(b.t, q.sum((*modelConsumer).charge, nil), q.limit())
		for _, c := range q.consumers {
			beside := q.limit() - q.sum((*modelConsumer).charge, c)
			if c.held+c.Available() > beside || c.Share() > beside || c.FairShare() > q.limit()-q.sum((*modelConsumer).floor, c) {
				b.t.Fatalf("%+v is promised more than the limit of %+v allows", c, q.opts)
			}
			if c.Share() < q.opts.Reserve-q.sum((*modelConsumer).charge, c) {
				b.t.Fatalf("%+v is promised less than the reserve of %+v leaves", c, q.opts)
			}
		}
	}
}

// FuzzAdmissionModel mixes admissions, cancels, caps, reservations and a moving limit.
func FuzzAdmissionModel(f *testing.F) {
	for seed := range uint64(testutil.Scaled(150)) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		synctest.Test(t, func(t *testing.T) {
			b := &budgetModel{t: t, r: rand.New(rand.NewPCG(seed, 24)), m: testutil.Manager(t, 1000, nil), limit: 1000}
			for range 300 {
				before := b.sum((*modelConsumer).charge, nil)
				b.step()
				b.settle()
				b.check()
				require.LessOrEqual(t, b.sum((*modelConsumer).charge, nil), max(b.limit, before), "only a lowered limit is exceeded")
			}
			for len(b.open) > 0 {
				b.closeTask(b.open[0])
				b.settle()
			}
			s := b.m.Snapshot()
			require.Equal(t, memory.Snapshot{Limit: b.limit, Peak: s.Peak, Counters: s.Counters}, s, "something is left, or someone starves")
		})
	})
}
