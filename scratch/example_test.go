package scratch_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/tungsort/tungsort/scratch"
)

func Example() {
	disk, err := scratch.New(scratch.Options{Quota: 16})
	if err != nil {
		log.Fatal(err)
	}
	f, err := disk.Create()
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	if _, err := f.Write([]byte("first run,")); err != nil {
		log.Fatal(err)
	}
	_, err = f.Write([]byte("second run"))
	fmt.Println("full:", errors.Is(err, scratch.ErrDiskFull))

	// Giving up the first run makes room for the second. Offsets do not move.
	if err := f.Discard(0, 10); err != nil {
		log.Fatal(err)
	}
	if _, err := f.Write([]byte("second run")); err != nil {
		log.Fatal(err)
	}
	p := make([]byte, 10)
	if _, err := f.ReadAt(p, 10); err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(p))
	// Output:
	// full: true
	// second run
}
