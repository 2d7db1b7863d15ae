package memory

import (
	"cmp"
	"slices"
)

// A group says which consumers a claim asks at one stage.
type group func(*Consumer) bool

// groups returns whom a claim may ask, in order.
func (m *Manager) groups(cl *claim) []group {
	asker, equal := cl.asker, m.equalShare()
	// Others leaves the asker out: a spill of its own brings it no nearer to a larger
	// reservation, and for other claims it has been asked by then.
	others := func(c *Consumer) bool { return c != asker }
	if asker == nil {
		return []group{func(c *Consumer) bool { return c.task.charged > equal }, others}
	}
	own := asker.task
	above := func(share int64) group {
		return func(c *Consumer) bool { return c.task != own && c.task.charged > share }
	}
	sibling := func(c *Consumer) bool { return c.task == own && c != asker }
	largerSibling := func(c *Consumer) bool { return sibling(c) && c.held > asker.held }
	fair := asker.fairShare()
	unfairSibling := func(c *Consumer) bool { return largerSibling(c) && c.charge() > fair }
	self := func(c *Consumer) bool { return c == asker }

	if cl.capped {
		switch cl.reach {
		case reachOwed:
			return []group{unfairSibling, largerSibling}
		case reachAll:
			return []group{sibling}
		}
		return []group{sibling, self}
	}

	// An equal share is the larger of the two when others reserve or pin more than theirs.
	share, wanted := m.share(own), own.charged+cl.extra()
	if wanted > share {
		share = max(share, equal)
	}
	switch owed := wanted <= share; {
	case cl.reach == reachAll:
		return []group{above(share), above(equal), others}
	case cl.reach == reachOwed && owed:
		return []group{above(share), unfairSibling, largerSibling}
	case cl.reach == reachOwed:
		return []group{unfairSibling, largerSibling}
	case cl.reach == reachSystem:
		return []group{above(own.charged), sibling, self, others}
	case owed:
		return []group{above(share), sibling, self, others}
	}
	return []group{sibling, self, above(share), above(equal)}
}

// victim returns whom to ask next, or nil if nobody is left. It ranks the first
// group that has anyone to ask, and goes through that ranking before it looks at the
// consumers again. So asking all of n takes time n log n.
func (m *Manager) victim(cl *claim, shortfall int64) *Consumer {
	if c := cl.victims.next(shortfall); c != nil {
		return c
	}
	// What a task frees within its reserve stays with it, and helps only its own consumers.
	canHelp := func(c *Consumer) bool {
		return c.spillable() > 0 && !cl.declined[c] && (cl.isFrom(c.task) || c.task.yieldable() > 0)
	}
	for _, in := range m.groups(cl) {
		cl.victims = m.rank(func(c *Consumer) bool { return canHelp(c) && in(c) })
		if c := cl.victims.next(shortfall); c != nil {
			return c
		}
	}
	return nil
}

// A ranking applies Spark's rule to a group: ask the smallest consumer that covers
// the shortfall, or else the largest. Ties go to the oldest. Both slices are stacks,
// and candidates move from the first to the second as the shortfall shrinks.
type ranking struct {
	in       group
	short    []candidate // those below the shortfall, the largest on top
	covering []candidate // the rest, the smallest on top
}

// A candidate is a consumer, and what it could spill when it was ranked.
type candidate struct {
	*Consumer
	bytes int64
}

func (m *Manager) rank(in group) ranking {
	r := ranking{in: in}
	for _, t := range m.spillable {
		for _, c := range t.consumers {
			if in(c) {
				r.short = append(r.short, candidate{c, c.spillable()})
			}
		}
	}
	slices.SortFunc(r.short, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.bytes, b.bytes), cmp.Compare(b.serial, a.serial))
	})
	return r
}

// next removes and returns the best candidate that is still in the group, or nil.
func (r *ranking) next(shortfall int64) *Consumer {
	split, _ := slices.BinarySearchFunc(r.short, shortfall, func(c candidate, n int64) int { return cmp.Compare(c.bytes, n) })
	slices.SortFunc(r.short[split:], func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(b.serial, a.serial))
	})
	r.short, r.covering = r.short[:split], append(r.covering, r.short[split:]...)
	for _, stack := range []*[]candidate{&r.covering, &r.short} {
		for top := len(*stack) - 1; top >= 0; top-- {
			c := (*stack)[top].Consumer
			if *stack = (*stack)[:top]; r.in(c) {
				return c
			}
		}
	}
	return nil
}
