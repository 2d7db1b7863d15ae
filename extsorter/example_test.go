package extsorter_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/sortkey"
)

// ORDER BY celsius DESC NULLS LAST. The prefix is the whole key.
func Example() {
	m, err := memory.NewManager(memory.Options{Limit: 4 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	task := m.NewTask("query")
	defer task.Close()
	s, err := extsorter.NewUnsafeExternalSorter(context.Background(), task, extsorter.Options{
		Order: insorter.Order{By: insorter.ByPrefix, Signed: true, Descending: true, Nulls: insorter.NullsLast},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	for _, r := range []struct {
		city    string
		celsius *int64
	}{{"Oslo", new(int64(-4))}, {"Atlantis", nil}, {"Cairo", new(int64(14))}} {
		if r.celsius == nil {
			err = s.InsertNull(nil, []byte(r.city))
		} else {
			err = s.Insert(sortkey.PrefixInt64(*r.celsius), nil, []byte(r.city))
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	it, err := s.Sorted()
	if err != nil {
		log.Fatal(err)
	}
	for it.Next() {
		if prefix, ok := it.Prefix(); ok {
			fmt.Printf("%s %d\n", it.Value(), int64(prefix))
		} else {
			fmt.Printf("%s null\n", it.Value())
		}
	}
	if err := it.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Cairo 14
	// Oslo -4
	// Atlantis null
}

// With no order the sorter is a row buffer that spills, and can be read again from
// any row, as a window function needs.
func ExampleUnsafeExternalSorter_IteratorFrom() {
	m, err := memory.NewManager(memory.Options{Limit: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	task := m.NewTask("window")
	defer task.Close()
	rows, err := extsorter.NewUnsafeExternalSorter(context.Background(), task, extsorter.Options{
		Order: insorter.Order{By: insorter.Unordered},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer rows.Close()

	var row []byte
	for i := range 100_000 {
		row = fmt.Appendf(row[:0], "row %d", i)
		if err := rows.Insert(0, nil, row); err != nil {
			log.Fatal(err)
		}
	}
	for _, start := range []int64{99_999, 41} {
		it, err := rows.IteratorFrom(start) // This closes the iterator before it.
		if err != nil {
			log.Fatal(err)
		}
		for n := 0; n < 2 && it.Next(); n++ {
			fmt.Printf("%s\n", it.Value())
		}
		if err := it.Err(); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println("spilled:", rows.Stats().Runs > 0)
	// Output:
	// row 99999
	// row 41
	// row 42
	// spilled: true
}

// keyList is a source of records of the caller's own: its keys, each with its name
// as the value.
type keyList struct {
	name string
	keys []string
	read int
}

func (l *keyList) Next() bool    { l.read++; return l.read <= len(l.keys) }
func (l *keyList) Key() []byte   { return []byte(l.keys[l.read-1]) }
func (l *keyList) Value() []byte { return []byte(l.name) }
func (l *keyList) Err() error    { return nil }

// Merge the tables of a log-structured store. Ties go to the earlier input, so a
// key's newest version comes first.
func ExampleMerge() {
	it := extsorter.Merge(nil,
		&keyList{name: "new", keys: []string{"fig", "plum"}},
		&keyList{name: "old", keys: []string{"apple", "fig", "pear"}},
	)
	for it.Next() {
		fmt.Printf("%s %s\n", it.Key(), it.Value())
	}
	if err := it.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// apple old
	// fig new
	// fig old
	// pear old
	// plum new
}

// Sorted inputs whose keys do not overlap need no merge: read one after the other.
func ExampleChainedIterator() {
	it := extsorter.NewChainedIterator(
		&keyList{name: "a-m", keys: []string{"apple", "fig"}},
		&keyList{name: "n-z", keys: []string{"pear", "plum"}},
	)
	for it.Next() {
		fmt.Printf("%s %s\n", it.Key(), it.Value())
	}
	if err := it.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// apple a-m
	// fig a-m
	// pear n-z
	// plum n-z
}
