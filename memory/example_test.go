package memory_test

import (
	"context"
	"encoding/json"
	"expvar"
	"fmt"
	"log"
	"sync"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/memory"
)

const cacheBlock = 64 << 10

// A blockCache keeps blocks of a file in pages, and drops the oldest when the
// manager asks for memory.
type blockCache struct {
	mem *memory.Consumer

	mu     sync.Mutex // Spill may come from any goroutine.
	blocks []*memory.Page
}

func newBlockCache(ctx context.Context, task *memory.Task) (*blockCache, error) {
	c := new(blockCache)
	var err error
	c.mem, err = task.NewConsumer(ctx, memory.ConsumerOptions{Name: "cache", Reserve: cacheBlock, Spiller: c})
	return c, err
}

// Put copies a block in.
func (c *blockCache) Put(ctx context.Context, block []byte) error {
	// Allocate before locking, since this may call c.Spill.
	p, err := c.mem.AllocatePage(ctx, cacheBlock)
	if err != nil {
		return err
	}
	copy(p.Bytes(), block)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocks = append(c.blocks, p)
	return nil
}

// Spill implements memory.Spiller.
func (c *blockCache) Spill(_ context.Context, need int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; need > 0 && len(c.blocks) > 0; need -= cacheBlock {
		c.blocks[0].Free()
		c.blocks = c.blocks[1:]
	}
	return nil
}

// Close frees the blocks and the reservation.
func (c *blockCache) Close() error { return c.mem.Close() }

// An engine's own cache shares a task with a sorter. The cache fills the budget,
// and gives way when the sorter needs room.
func Example() {
	const limit = 4 << 20
	ctx := context.Background()
	m, err := memory.NewManager(memory.Options{Limit: limit})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	task := m.NewTask("query")
	defer task.Close()

	cache, err := newBlockCache(ctx, task)
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()
	for range limit / cacheBlock {
		if err := cache.Put(ctx, []byte("a block")); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("the cache holds", cache.mem.Usage().Held>>20, "MiB")

	s, err := tungsort.New(ctx, tungsort.Options{Task: task})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	var key []byte
	for i := 100_000; i > 0; i-- {
		key = fmt.Appendf(key[:0], "key %06d", i)
		if err := s.Add(key, nil); err != nil {
			log.Fatal(err)
		}
	}
	it, err := s.Sorted()
	if err != nil {
		log.Fatal(err)
	}
	if !it.Next() {
		log.Fatal(it.Err())
	}
	fmt.Printf("first: %s\n", it.Key())
	fmt.Println("the cache gave way:", cache.mem.Usage().Spills > 0)
	fmt.Println("within the budget:", m.Snapshot().Peak <= limit)
	// Output:
	// the cache holds 4 MiB
	// first: key 000001
	// the cache gave way: true
	// within the budget: true
}

// Shrink a budget that is in use. The cache is the one of the package's example.
func ExampleManager_SetLimit() {
	ctx := context.Background()
	m, err := memory.NewManager(memory.Options{Limit: 4 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	task := m.NewTask("query")
	defer task.Close()
	cache, err := newBlockCache(ctx, task)
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()
	for range 48 {
		if err := cache.Put(ctx, []byte("a block")); err != nil {
			log.Fatal(err)
		}
	}

	fmt.Println("before:", m.Snapshot().Held>>20, "MiB")
	if err := m.SetLimit(ctx, 1<<20); err != nil {
		log.Fatal(err)
	}
	fmt.Println("after:", m.Snapshot().Held>>20, "MiB")
	// Output:
	// before: 3 MiB
	// after: 1 MiB
}

// Show a budget under /debug/vars.
func ExampleManager_Snapshot() {
	ctx := context.Background()
	m, err := memory.NewManager(memory.Options{Limit: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	budget := expvar.Func(func() any { return m.Snapshot() })
	if expvar.Get("budget") == nil { // A name can be published only once.
		expvar.Publish("budget", budget)
	}

	task := m.NewTask("query")
	defer task.Close()
	c, err := task.NewConsumer(ctx, memory.ConsumerOptions{Name: "hash table"})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if err := c.Acquire(ctx, 1000); err != nil { // bytes on the Go heap
		log.Fatal(err)
	}

	// This is what a monitor reads.
	var seen memory.Snapshot
	if err := json.Unmarshal([]byte(budget.String()), &seen); err != nil {
		log.Fatal(err)
	}
	fmt.Println(seen.Held, "of", seen.Limit)
	for _, t := range seen.Tasks {
		for _, c := range t.Consumers {
			fmt.Printf("%s, %s: %d\n", t.Name, c.Name, c.Held)
		}
	}
	// Output:
	// 1000 of 1048576
	// query, hash table: 1000
}
