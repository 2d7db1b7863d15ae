package memory_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
)

// A hundred queries arrive at once on a budget that has room for about a dozen. Each waits
// its turn, and none is refused.
func ExampleManager_Admit() {
	m, err := memory.NewManager(memory.Options{Limit: 64 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	query := func(ctx context.Context, name string) error {
		opts := tungsort.Options{Codec: codec.Zstd}
		task, err := m.Admit(ctx, memory.TaskOptions{Name: name, Reserve: 2 * opts.LeastMemory(), Limit: 16 << 20})
		if err != nil {
			return err
		}
		defer task.Close()
		opts.Task = task // for both of the query's sorters

		left, err := tungsort.New(ctx, opts)
		if err != nil {
			return err
		}
		defer left.Close()
		right, err := tungsort.New(ctx, opts)
		if err != nil {
			return err
		}
		defer right.Close()
		// Fill the two, and join them.
		return nil
	}

	var queries sync.WaitGroup
	for i := range 100 {
		queries.Go(func() {
			if err := query(context.Background(), fmt.Sprint("query ", i)); err != nil {
				log.Fatal(err)
			}
		})
	}
	queries.Wait()
	counters := m.Snapshot().Counters
	fmt.Println(counters.Admissions, "admitted,", counters.Refusals, "refused")
	// Output: 100 admitted, 0 refused
}
