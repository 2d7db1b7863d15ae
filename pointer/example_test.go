package pointer_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/tungsort/tungsort/pointer"
)

// Name a byte in a page, step over a record, and tag the result with a partition.
func Example() {
	addr, err := pointer.NewAddress(3, 4096)
	if err != nil {
		log.Fatal(err)
	}
	addr += 24
	p, err := pointer.Pack(7, addr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("partition", p.Partition(), "page", p.Address().Page(), "offset", p.Address().Offset())
	// Output: partition 7 page 3 offset 4120
}

// A packed pointer has fewer bits for the offset than an address has.
func ExamplePack_outOfRange() {
	addr, err := pointer.NewAddress(0, pointer.MaxPackedOffset+1)
	if err != nil {
		log.Fatal(err)
	}
	_, err = pointer.Pack(0, addr)
	fmt.Println(errors.Is(err, pointer.ErrOutOfRange))
	// Output: true
}
