package scratch

import (
	"cmp"
	"sync"
)

// The disk suite of bench/ chose these.
const (
	// A file's discarded bytes may go on taking 1/freeShare of the disk's free space.
	freeShare = 8
	// maxQueued is how many more may wait for their holes to be made.
	maxQueued = 64 << 20
)

// A puncher makes holes in bytes that are on the disk. A hole holds up every read of its file until
// the device has answered, and closing the file frees the same bytes in a third of the time. So
// holes are put off while the disk has room, and then made on a goroutine of their own. Any
// goroutine may call it.
type puncher struct {
	punch func(off, n int64) error
	free  func() int64 // the disk's free space

	mu      sync.Mutex
	changed sync.Cond
	queue   []span
	// bytes are those of the queue, and of the hole that is being made. The goroutine is working for
	// as long as they are more than allowed.
	bytes, allowed int64
	working        bool
	err            error // the first that a hole had
}

func newPuncher(punch func(off, n int64) error, free func() int64) *puncher {
	p := &puncher{punch: punch, free: free}
	p.changed.L = &p.mu
	return p
}

// add queues a hole, and waits while the queue is too long. It returns the error of an earlier one.
func (p *puncher) add(hole span) error {
	allowed := p.free() / freeShare
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue, p.bytes, p.allowed = append(p.queue, hole), p.bytes+hole.end-hole.start, allowed
	if p.bytes > allowed && !p.working {
		p.working = true
		go p.work()
	}
	for p.bytes > p.allowed+min(p.allowed, maxQueued) && p.working {
		p.changed.Wait()
	}
	return p.err
}

func (p *puncher) work() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.bytes > p.allowed && len(p.queue) > 0 {
		hole := p.queue[0]
		p.queue = p.queue[1:]
		p.mu.Unlock()
		err := p.punch(hole.start, hole.end-hole.start)
		p.mu.Lock()
		p.bytes, p.err = p.bytes-(hole.end-hole.start), cmp.Or(p.err, err)
		p.changed.Broadcast()
	}
	p.working = false
	p.changed.Broadcast()
}

// close waits for the hole that is being made, and returns the first error. The rest go with the file.
func (p *puncher) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.queue = nil; p.working; {
		p.changed.Wait()
	}
	return p.err
}
