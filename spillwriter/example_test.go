package spillwriter_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/spillwriter"
)

func Example() {
	words := []string{"ash", "birch"}

	var file bytes.Buffer
	w, err := spillwriter.NewWriter(&file, codec.LZ4, len(words))
	if err != nil {
		log.Fatal(err)
	}
	for i, word := range words {
		if err := w.Write(uint64(i), []byte(word)); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	r, err := spillwriter.NewReader(&file, codec.LZ4)
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	for r.Next() {
		fmt.Printf("%d %s\n", r.Prefix(), r.Payload())
	}
	fmt.Println(r.Err())
	// Output:
	// 0 ash
	// 1 birch
	// <nil>
}
