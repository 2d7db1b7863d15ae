// Package gate guards memory that another goroutine may take away at any time.
//
// Work on the memory happens inside the gate. A wait, such as for a read, happens outside it.
// So whoever closes the gate waits only for computing, never for a disk or a network.
package gate

import (
	"errors"
	"sync"
)

// ErrClosed says that the memory is gone. Whoever gets it must return without touching any.
var ErrClosed = errors.New("the merge was suspended")

// A Gate is open until Close. Any goroutine may call it, and the zero value is ready.
type Gate struct {
	mu              sync.Mutex
	left            sync.Cond
	inside, outside int
	closed          bool
	closing         chan struct{} // made when it is first asked for
}

// Enter goes inside. Follow it with Leave, even if it fails.
func (g *Gate) Enter() error { return g.move(+1, 0) }

// Leave ends an Enter.
func (g *Gate) Leave() { _ = g.move(-1, 0) }

// Outside lets a goroutine that is inside wait. It must have entered only once.
func (g *Gate) Outside(wait func()) (err error) {
	_ = g.move(-1, +1) // it is seen on the way back
	defer func() { err = g.move(+1, -1) }()
	wait()
	return nil
}

func (g *Gate) move(inside, outside int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside, g.outside = g.inside+inside, g.outside+outside
	if g.closed {
		g.left.Broadcast()
		return ErrClosed
	}
	return nil
}

// Closing returns a channel that is closed with the gate, for a wait that can be cut short.
func (g *Gate) Closing() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closing == nil {
		g.closing = make(chan struct{})
		if g.closed {
			close(g.closing)
		}
	}
	return g.closing
}

// Close returns once nobody is inside, and reports whether anybody is still outside. It may be
// called once.
func (g *Gate) Close() (waiting bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed, g.left.L = true, &g.mu
	if g.closing != nil {
		close(g.closing)
	}
	for g.inside > 0 {
		g.left.Wait()
	}
	return g.outside > 0
}

// Drain follows Close, and returns once those that were outside have come back and left.
func (g *Gate) Drain() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.inside+g.outside > 0 {
		g.left.Wait()
	}
}
