package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/internal/panics"
)

// A reach says whom a request may ask to spill.
type reach int

const (
	reachOwed   reach = iota // those who hold more than is fair to the asker
	reachNeeded              // the asker's task and tasks above their share; within its share, everyone
	reachSystem              // everyone, larger tasks first: the system is short, whatever the shares
	reachAll                 // everyone else
)

// A claim is a request that waits for spills. What they free is kept for the
// claims in order of arrival, so that no later request can take it first.
type claim struct {
	asker   *Consumer // nil for a task that is being admitted, or a limit that is being lowered
	bytes   int64
	reserve bool // bytes is the asker's new reservation, rather than more to hold
	reach   reach
	done    chan struct{} // closed when the claim is settled

	capped   bool               // the limit of the asker's task is what stands in its way
	victims  ranking            // whom to ask next
	declined map[*Consumer]bool // those whose spill freed nothing
}

// extra returns how far the claim would raise its asker's charge.
func (cl *claim) extra() int64 {
	if cl.asker == nil {
		return cl.bytes
	}
	if cl.reserve {
		return max(cl.bytes-cl.asker.charge(), 0)
	}
	return cl.asker.extra(cl.bytes)
}

// isFrom reports whether a consumer of the task made the claim.
func (cl *claim) isFrom(t *Task) bool { return cl.asker != nil && cl.asker.task == t }

func (cl *claim) decline(c *Consumer) {
	if cl.declined == nil {
		cl.declined = map[*Consumer]bool{}
	}
	cl.declined[c] = true
}

// idle returns the bytes that are neither charged nor kept for a claim ahead of
// cl. It is negative while a lowered limit is exceeded.
func (m *Manager) idle(cl *claim) int64 {
	idle := m.limit - m.charged
	for _, ahead := range m.claims {
		if ahead == cl {
			break
		}
		kept := ahead.extra()
		if ahead.asker != nil {
			kept = max(kept-ahead.asker.task.unusedReserve(), 0)
		}
		idle -= kept
	}
	return idle
}

// obtainable returns what would be idle if everyone spilled all that they can.
func (m *Manager) obtainable() int64 { return m.limit - m.charged + m.yieldable }

// A headroom says how far a task's consumers can grow without a spill.
type headroom struct {
	reserve    int64 // what is unused of the task's reserve, which they take first
	idle       int64 // of the budget, which they take next; negative while that is exceeded
	belowLimit int64 // of the task, which bounds the two together
}

func (h headroom) total() int64 { return max(min(h.reserve+max(h.idle, 0), h.belowLimit), 0) }

// headroom leaves out what is kept for the claims ahead of cl, or for all if cl is nil.
func (t *Task) headroom(cl *claim) headroom {
	taken := t.charged
	for _, ahead := range t.m.claims {
		if ahead == cl {
			break
		}
		if ahead.isFrom(t) {
			taken += ahead.extra()
		}
	}
	return headroom{reserve: max(t.reserve-taken, 0), idle: t.m.idle(cl), belowLimit: t.limit - taken}
}

// shortfall returns the bytes that spills must yet free for a claim, and whether they
// must come from the asker's own task, to keep it under its limit.
func (m *Manager) shortfall(cl *claim) (bytes int64, capped bool) {
	extra := cl.extra()
	if cl.asker == nil {
		return extra - m.idle(cl), false
	}
	switch room := cl.asker.task.headroom(cl); {
	case extra <= room.total():
		return 0, false
	case extra > room.belowLimit:
		return extra - room.belowLimit, true
	default:
		return extra - room.reserve - room.idle, false
	}
}

// makeRoom asks consumers to spill until the claim fits, and reports whether it
// does. It is called with m.mu held, and releases it during each spill.
func (m *Manager) makeRoom(ctx context.Context, cl *claim) (bool, error) {
	m.file(cl)
	defer m.withdraw(cl)
	return m.pursue(ctx, cl)
}

// file puts a claim behind the others. From then on, idle memory is kept for it.
func (m *Manager) file(cl *claim) {
	cl.done = make(chan struct{})
	m.claims = append(m.claims, cl)
}

func (m *Manager) withdraw(cl *claim) {
	m.claims = without(m.claims, cl)
	close(cl.done)
}

// pursue is makeRoom for a claim that is filed already.
func (m *Manager) pursue(ctx context.Context, cl *claim) (bool, error) {
	for {
		if c := cl.asker; c != nil {
			if err := c.usable(cl.bytes); err != nil {
				return false, err
			}
			if cl.extra() == 0 && !cl.reserve {
				return true, nil
			}
			if cl.bytes > c.mostPossible() {
				return false, nil // no spill could be enough
			}
		} else if cl.bytes > max(m.obtainable(), 0) {
			return false, nil
		}
		shortfall, capped := m.shortfall(cl)
		if capped != cl.capped {
			cl.capped, cl.victims = capped, ranking{} // other consumers can help now
		}
		if shortfall <= 0 {
			return true, nil
		}
		if err := ctx.Err(); err != nil {
			return false, err
		}
		switch victim := m.victim(cl, shortfall); {
		case victim != nil:
			m.askOrWait(ctx, cl, victim, shortfall)
		case m.claims[0] != cl && cl.reach != reachOwed:
			// A claim ahead may yet fail, and leave what was kept for it.
			m.wait(ctx, cl, m.claims[0].done)
			cl.declined = nil
		default:
			return false, nil
		}
	}
}

// spillOne asks consumers to spill until one frees something, whatever is idle. It
// returns how much, or 0 if nobody is left or ctx has ended.
func (m *Manager) spillOne(ctx context.Context, cl *claim) int64 {
	for ctx.Err() == nil {
		victim := m.victim(cl, cl.bytes)
		if victim == nil {
			break
		}
		before := victim.returned
		m.askOrWait(ctx, cl, victim, cl.bytes)
		if victim.returned > before {
			return victim.returned - before
		}
	}
	return 0
}

// askOrWait has the victim spill, unless it is closing or spilling for another goroutine.
func (m *Manager) askOrWait(ctx context.Context, cl *claim, victim *Consumer, shortfall int64) {
	if done := cmp.Or(victim.closing, victim.spilling); done != nil {
		m.wait(ctx, cl, done)
	} else {
		m.ask(ctx, cl, victim, shortfall)
	}
}

// ask calls the victim's Spiller.
func (m *Manager) ask(ctx context.Context, cl *claim, victim *Consumer, shortfall int64) {
	spiller, done, before := victim.spiller, make(chan struct{}), victim.returned
	victim.spilling = done
	m.counters.SpillRequests++
	defer func() {
		victim.spilling = nil
		close(done)
	}()
	var err error
	m.unlocked(func() {
		err = panics.Catch(func() error { return spiller.Spill(ctx, shortfall) })
		m.log.DebugContext(ctx, "asked a consumer to spill",
			"task", victim.task.name, "consumer", victim.name, "need", shortfall, "error", err)
	})
	if err != nil && (ctx.Err() == nil || !errors.Is(err, ctx.Err())) {
		victim.err = fmt.Errorf("spill of %q: %w", victim.name, err)
		victim.pin()
	}
	m.counters.SpilledBytes += victim.returned - before
	switch {
	case victim.returned > before:
		victim.spills++
		victim.task.spills++
	case victim.closing == nil: // one that is closing is about to free everything
		cl.decline(victim)
	}
}

// wait blocks until another goroutine's spill, claim or Close is done, or ctx is.
func (m *Manager) wait(ctx context.Context, cl *claim, done <-chan struct{}) {
	if c := cl.asker; c != nil {
		c.waits++
		c.task.waits++
	}
	m.unlocked(func() {
		select {
		case <-done:
		case <-ctx.Done():
		}
	})
}
