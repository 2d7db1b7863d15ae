// Package workers runs jobs on a bounded number of goroutines.
package workers

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort/internal/panics"
)

// errExited is the error of a job whose goroutine ended inside a caller's function.
var errExited = errors.New("a worker's goroutine exited")

// A Job is a piece of work. Once it has been waited for, it can be started again.
type Job struct {
	// Do is the work. Its panic becomes the job's error.
	Do func() error
	// MayWait says that the job may wait for something that another job's owner holds.
	// Wait then leaves it to others.
	MayWait bool

	done    atomic.Bool
	running sync.WaitGroup
	err     error
}

// Done reports whether Wait would return at once.
func (j *Job) Done() bool { return j.done.Load() }

func (j *Job) run() {
	defer j.finish()
	j.err = errExited // unless Do returns or panics
	j.err = panics.Catch(j.Do)
}

func (j *Job) finish() {
	j.done.Store(true)
	j.running.Done()
}

// A Pool is a queue of jobs, and goroutines that live for as long as it has some. Nobody
// sleeps while there is work: a goroutine that waits for a job does jobs itself. So a
// pool of size 0 works too, and starts no goroutine. Any goroutine may call it.
type Pool struct {
	// Size is the most goroutines that run at once.
	Size int

	mu      sync.Mutex
	queue   []*Job
	running int
	exited  sync.WaitGroup
	worker  func() // work, bound once, so that starting a goroutine allocates nothing
}

// Start queues a job. An urgent one goes before the others.
func (p *Pool) Start(j *Job, urgent bool) {
	j.done.Store(false)
	j.running.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if urgent {
		p.queue = slices.Insert(p.queue, 0, j)
	} else {
		p.queue = append(p.queue, j)
	}
	if p.running < p.Size {
		p.running++
		if p.worker == nil {
			p.worker = p.work
		}
		p.exited.Add(1)
		go p.worker()
	}
}

func (p *Pool) work() {
	defer p.exited.Done()
	for {
		p.mu.Lock()
		j := p.take(0)
		if j == nil {
			p.running--
		}
		p.mu.Unlock()
		if j == nil {
			return
		}
		j.run()
	}
}

// take removes job i from the queue, or returns nil if there is none.
func (p *Pool) take(i int) *Job {
	if i < 0 || i >= len(p.queue) {
		return nil
	}
	j := p.queue[i]
	p.queue = slices.Delete(p.queue, i, i+1)
	return j
}

// Run does a job on this goroutine.
func (j *Job) Run() error {
	j.running.Add(1)
	j.run()
	return j.err
}

// RunApart is Run on a new goroutine. A sort grows a stack by tens of KiB, which its goroutine
// keeps for long, and hundreds of writers should not each have such a stack.
func (j *Job) RunApart() error {
	j.running.Add(1)
	go j.run()
	j.running.Wait()
	return j.err
}

// Help does one queued job on this goroutine, and reports whether there was one.
func (p *Pool) Help() bool { return p.help(nil) }

// help does the awaited job if it is still queued. Otherwise it does another, unless the pool has
// goroutines to spare: a long job would keep the caller from giving them more.
func (p *Pool) help(awaited *Job) bool {
	p.mu.Lock()
	i := slices.Index(p.queue, awaited)
	if i < 0 && (awaited == nil || p.running == p.Size) {
		i = slices.IndexFunc(p.queue, func(j *Job) bool { return awaited == nil || !j.MayWait })
	}
	j := p.take(i)
	p.mu.Unlock()
	if j != nil {
		j.run()
	}
	return j != nil
}

// Wait returns the error of a job, once it is done.
func (p *Pool) Wait(j *Job) error {
	for !j.Done() && p.help(j) {
		continue
	}
	j.running.Wait()
	return j.err
}

// Drop takes a job off the queue, if it has not begun. It then counts as done.
func (p *Pool) Drop(j *Job) {
	p.mu.Lock()
	dropped := p.take(slices.Index(p.queue, j))
	p.mu.Unlock()
	if dropped != nil {
		j.err = nil
		j.finish()
	}
}

// Close waits until the goroutines have ended. No job may be started meanwhile.
func (p *Pool) Close() { p.exited.Wait() }
