package memory

// equalShare returns the limit over the number of open tasks.
func (m *Manager) equalShare() int64 { return m.limit / int64(max(len(m.tasks), 1)) }

// share returns the most that a task can hold if every other task keeps what it
// has up to that same amount, and keeps all that it cannot spill. This is max-min
// fairness. Of a limit of 100, beside tasks that hold 0, 10 and 80, the share is 45:
// the first two are content, and the third has to halve the other 90.
//
// Tasks with nothing to spill only add to a sum, so they cost no time. The result says
// who holds too much, and ignores the task's own limit: to plan on, use [Task.allowance].
func (m *Manager) share(t *Task) int64 {
	return fairLevel(m.limit-(m.charged-t.charge()), func(level int64) (sum int64) {
		for _, other := range m.spillable {
			if other != t {
				sum += min(max(other.charge()-level, 0), other.yieldable())
			}
		}
		return sum
	})
}

// allowance returns the task's share, raised to its reserve and lowered to its limit.
func (t *Task) allowance() int64 { return min(max(t.m.share(t), t.reserve), t.limit) }

// fairShare divides a task's allowance among its consumers, as share divides the limit among tasks.
func (c *Consumer) fairShare() int64 {
	t := c.task
	free := t.allowance() - (t.charged - c.charge())
	if t.spillable == c.spillable() {
		return free
	}
	return fairLevel(free, func(level int64) (sum int64) {
		for _, other := range t.consumers {
			if other != c {
				sum += min(max(other.charge()-level, 0), other.spillable())
			}
		}
		return sum
	})
}

// fairLevel returns the most that one holder can have, when free is what the others leave
// as they are, and yielded is what they give up if each is cut down to a level.
func fairLevel(free int64, yielded func(level int64) int64) int64 {
	low := max(free, 0)
	high := free + yielded(low)
	for low < high {
		if level := high - (high-low)/2; level <= free+yielded(level) {
			low = level
		} else {
			high = level - 1
		}
	}
	return low
}
