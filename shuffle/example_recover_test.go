package shuffle_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/shuffle"
)

// A map's output is lost. The reader says which, and the map runs again.
func ExampleBlockError() {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "shuffle")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	budget, err := memory.NewManager(memory.Options{Limit: 8 << 20})
	check(err)
	defer budget.Close()
	task := budget.NewTask("example")

	m, err := shuffle.NewManager(ctx, shuffle.Options{Dir: dir})
	check(err)
	defer m.Close()
	s, err := m.Register(0, shuffle.Spec{Maps: 2, Partitions: 1, Form: shuffle.Pairs})
	check(err)

	runMaps := func() {
		for _, i := range s.Tracker().Missing() {
			w, err := s.NewWriter(ctx, task, shuffle.WriterOptions{Map: i})
			check(err)
			check(w.WritePair(0, []byte("map"), fmt.Append(nil, i)))
			_, err = w.Commit()
			check(errors.Join(err, w.Close()))
		}
	}
	reduce := func() error {
		r, err := s.NewReader(ctx, task, shuffle.ReaderOptions{Partitions: shuffle.Range{Start: 0, End: 1}})
		if err != nil {
			return err
		}
		for r.Next() {
			fmt.Printf("%s %s\n", r.Key(), r.Value())
		}
		return errors.Join(r.Err(), r.Close())
	}

	runMaps()
	check(os.Remove(filepath.Join(dir, "shuffle_0_0_0.data")))
	err = reduce()
	if lost, ok := errors.AsType[*shuffle.BlockError](err); ok {
		fmt.Println("lost map", lost.Map)
		check(s.Tracker().Drop(lost.Map, lost.Attempt))
		runMaps() // those in s.Tracker().Missing()
		err = reduce()
	}
	check(err)
	// Output:
	// lost map 0
	// map 0
	// map 1
}
