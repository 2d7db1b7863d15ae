package pressure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/memory"
)

const (
	// mostAtOnce is how many small queries may run or wait at a time. More are refused, as by
	// a server that is out of connections, so a rate beyond the machine cannot fill the heap.
	mostAtOnce = 1000
	maxRate    = 100_000
	maxQuery   = 1 << 40
)

var errTooMany = errors.New("too many queries at once")

// A Crowd is small queries that arrive for as long as a cell's sorters run. Each is admitted
// to the same budget, sorts records of its own, and checks them.
type Crowd struct {
	Rate  int   `json:"queries_per_second"`
	Bytes int64 `json:"query_bytes"`
}

// A CrowdResult is how the small queries fared. A latency runs from the time at which a
// query was due to its end, so a machine that is too busy to start one does not hide that.
type CrowdResult struct {
	Finished    int     `json:"finished"`
	Refusals    int     `json:"refusals"`
	Waits       int64   `json:"waits"`        // queries that were not admitted at once
	WaitSeconds float64 `json:"wait_seconds"` // of all of those
	Median      float64 `json:"median_seconds"`
	P99         float64 `json:"p99_seconds"`
	Max         float64 `json:"max_seconds"`
}

func (c *Crowd) validate() error {
	switch {
	case c.Rate < 1 || c.Rate > maxRate:
		return fmt.Errorf("the crowd's rate is %d; it must be from 1 to %d queries a second", c.Rate, maxRate)
	case c.Bytes < recordSize || c.Bytes > maxQuery:
		return fmt.Errorf("a small query's size is %d bytes; it must be from one %d-byte record to 1 TiB", c.Bytes, recordSize)
	}
	return nil
}

// reserve is what a small query asks for: enough for a batch of its records and a sorted copy.
func (c *Crowd) reserve(opts tungsort.Options) int64 { return opts.LeastMemory() + 3*c.Bytes }

// A crowdRun is a crowd at work.
type crowdRun struct {
	Crowd
	manager *memory.Manager
	opts    tungsort.Options // of each sorter, apart from its task
	shape   shape

	mu        sync.Mutex
	latencies []time.Duration
	refusals  int
	err       error // the first that is not a refusal
}

// run starts a query at once, and then more at random times, until stop is closed. No arrival
// waits for an earlier query. It returns when all of them have ended.
func (c *crowdRun) run(ctx context.Context, stop <-chan struct{}) (*CrowdResult, error) {
	var queries sync.WaitGroup
	slots := make(chan struct{}, mostAtOnce)
	random := rand.New(rand.NewPCG(0, 0))
	for next, arriving := time.Now(), true; arriving; {
		due, seed := next, random.Uint64()
		select {
		case slots <- struct{}{}:
			queries.Go(func() {
				c.record(due, c.query(ctx, seed))
				<-slots
			})
		default:
			c.record(due, errTooMany)
		}
		next = next.Add(time.Duration(random.ExpFloat64() * float64(time.Second) / float64(c.Rate)))
		select {
		case <-time.After(time.Until(next)):
		case <-stop:
			arriving = false
		}
	}
	queries.Wait()
	if c.err != nil {
		return nil, fmt.Errorf("small query: %w", c.err)
	}
	slices.Sort(c.latencies)
	counters := c.manager.Snapshot().Counters
	return &CrowdResult{
		Finished: len(c.latencies), Refusals: c.refusals, Waits: counters.Waits, WaitSeconds: counters.WaitTime.Seconds(),
		Median: percentile(c.latencies, 50), P99: percentile(c.latencies, 99), Max: percentile(c.latencies, 100),
	}, nil
}

func (c *crowdRun) query(ctx context.Context, seed uint64) error {
	q, err := admitQuery(ctx, c.manager, memory.TaskOptions{Name: "small", Reserve: c.reserve(c.opts)}, c.opts)
	if err != nil {
		return err
	}
	err = workload{shape: c.shape, seed: seed, records: c.Bytes / recordSize}.sort(q.Sorter)
	return cmp.Or(err, q.close())
}

// record notes how a query ended.
func (c *crowdRun) record(due time.Time, err error) {
	latency := time.Since(due)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		c.latencies = append(c.latencies, latency)
	case errors.Is(err, memory.ErrOutOfMemory), errors.Is(err, errTooMany):
		c.refusals++
	default:
		c.err = cmp.Or(c.err, err)
	}
}

// percentile returns, in seconds, the least of the sorted times that p percent do not exceed.
func percentile(sorted []time.Duration, p int) float64 {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[(len(sorted)*p+99)/100-1].Seconds()
}
