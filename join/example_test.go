package join_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/join"
)

// Sort customers and orders by the customer's id, and list each customer's orders.
func Example() {
	ctx := context.Background()
	sorted := func(records [][2]string) *tungsort.Iterator {
		s, err := tungsort.New(ctx, tungsort.Options{MemoryLimit: 8 << 20})
		if err != nil {
			log.Fatal(err)
		}
		for _, r := range records {
			if err := s.Add([]byte(r[0]), []byte(r[1])); err != nil {
				log.Fatal(err)
			}
		}
		it, err := s.Sorted()
		if err != nil {
			log.Fatal(err)
		}
		return it
	}
	customers := sorted([][2]string{{"c3", "Cleo"}, {"c1", "Ada"}, {"c2", "Bo"}})
	defer customers.Close()
	orders := sorted([][2]string{{"c1", "tea"}, {"c3", "figs"}, {"c9", "salt"}, {"c1", "jam"}})
	defer orders.Close()

	it, err := join.New(ctx, customers, orders, join.Options{Type: join.Left})
	if err != nil {
		log.Fatal(err)
	}
	defer it.Close()
	for it.Next() {
		name, _ := it.Left()
		if item, ok := it.Right(); ok {
			fmt.Printf("%s ordered %s\n", name, item)
		} else {
			fmt.Printf("%s ordered nothing\n", name)
		}
	}
	if err := it.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Ada ordered tea
	// Ada ordered jam
	// Bo ordered nothing
	// Cleo ordered figs
}
