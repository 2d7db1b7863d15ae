package radix_test

import (
	"fmt"
	"log"

	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// Order rows by a signed column, greatest first. Each pair carries its row's
// index, and equal keys keep their order.
func Example() {
	cities := []string{"Oslo", "Cairo", "Yakutsk", "Tallinn"}
	celsius := []int64{-4, 14, -38, -4}

	pairs := make([]radix.Pair, len(cities))
	for i, c := range celsius {
		pairs[i] = radix.Pair{Prefix: uint64(c), Pointer: uint64(i)}
	}
	radix.SortPairs(pairs, make([]radix.Pair, len(pairs)), radix.Order{Signed: true, Descending: true})
	for _, p := range pairs {
		fmt.Println(cities[p.Pointer], int64(p.Prefix))
	}
	// Output:
	// Cairo 14
	// Oslo -4
	// Tallinn -4
	// Yakutsk -38
}

// Group packed pointers by partition.
func ExampleSortPacked() {
	var words []uint64
	for i, partition := range []int{2, 0, 2, 1} {
		addr, err := pointer.NewAddress(0, int64(i)*100)
		if err != nil {
			log.Fatal(err)
		}
		p, err := pointer.Pack(partition, addr)
		if err != nil {
			log.Fatal(err)
		}
		words = append(words, uint64(p))
	}
	radix.SortPacked(words, make([]uint64, len(words)), radix.Order{})
	for _, w := range words {
		p := pointer.Packed(w)
		fmt.Println("partition", p.Partition(), "offset", p.Address().Offset())
	}
	// Output:
	// partition 0 offset 100
	// partition 1 offset 300
	// partition 2 offset 0
	// partition 2 offset 200
}
