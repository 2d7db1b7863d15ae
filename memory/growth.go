package memory

const (
	growthStart = 5 << 20 // Spark's spark.shuffle.spill.initialMemoryThreshold
	growthEvery = 32
)

// Growth applies Spark's rule for a collection that grows on the Go heap: start
// with 5 MiB, look at the size every 32 elements, ask for double on reaching
// what is held, and spill when refused. Unlike Spark it charges the first 5 MiB.
// Up to 32 elements go uncharged between looks, so it suits small ones.
//
// Set Consumer and use it from one goroutine at a time. It takes only idle
// memory, so it may be called under the lock that the consumer's Spiller takes.
type Growth struct {
	// Consumer is charged for the collection.
	Consumer *Consumer
	// MaxElements, if positive, is the number of elements that forces a spill.
	MaxElements int64

	elements int64
	held     int64
}

// Add notes one more element, which brings the collection to size bytes. If it
// returns true, the caller spills the collection and calls Reset.
func (g *Growth) Add(size int64) (spill bool) {
	if g.elements++; g.elements == 1 {
		g.held += g.Consumer.takeUpTo(growthStart)
	}
	if g.elements == g.MaxElements {
		return true
	}
	if g.elements%growthEvery != 0 || size < g.held {
		return false
	}
	g.held += g.Consumer.takeUpTo(2*size - g.held)
	return size >= g.held
}

// Reset releases what the collection was charged, and starts afresh.
func (g *Growth) Reset() {
	g.Consumer.Release(g.held)
	g.elements, g.held = 0, 0
}

// takeUpTo charges as much of n as is idle or reserved, and returns how much.
func (c *Consumer) takeUpTo(n int64) int64 {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	n = min(n, c.available())
	c.take(n)
	return n
}
