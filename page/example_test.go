package page_test

import (
	"fmt"
	"log"

	"github.com/tungsort/tungsort/page"
)

// Map a block off the Go heap, use it, and give it back.
func Example() {
	var source page.Mmap
	b, err := source.Map(1 << 20)
	if err != nil {
		log.Fatal(err)
	}
	n := copy(b, "off the heap")
	fmt.Printf("%d bytes: %s\n", len(b), b[:n])
	if err := source.Unmap(b); err != nil {
		log.Fatal(err)
	}
	// Output: 1048576 bytes: off the heap
}

// Catch a leak, a stale reader and a second Unmap. To check a whole engine, set
// memory.Options.Source to a Checked.
func ExampleChecked() {
	var source page.Checked
	b, err := source.Map(4096)
	if err != nil {
		log.Fatal(err)
	}
	n := copy(b, "record")
	fmt.Println("leaks while mapped:", source.Leaks() != nil)

	if err := source.Unmap(b); err != nil {
		log.Fatal(err)
	}
	fmt.Println("leaks afterwards:", source.Leaks() != nil)
	fmt.Println("poisoned:", string(b[:n]) != "record")
	fmt.Println("second Unmap refused:", source.Unmap(b) != nil)
	// Output:
	// leaks while mapped: true
	// leaks afterwards: false
	// poisoned: true
	// second Unmap refused: true
}
