package sortkey_test

import (
	"bytes"
	"fmt"
	"log"
	"slices"

	"github.com/tungsort/tungsort/sortkey"
)

// Order by name, and then by score from high to low.
func Example() {
	key := func(name string, score int64) []byte {
		k := sortkey.AppendString(nil, name, sortkey.Asc)
		return sortkey.AppendInt64(k, score, sortkey.Desc)
	}
	keys := [][]byte{key("bo", 7), key("al", -3), key("al", 12)}
	slices.SortFunc(keys, bytes.Compare)

	for _, k := range keys {
		d := sortkey.NewDecoder(k)
		name, score := d.String(sortkey.Asc), d.Int64(sortkey.Desc)
		if err := d.Finish(); err != nil {
			log.Fatal(err)
		}
		fmt.Println(name, score)
	}
	// Output:
	// al 12
	// al -3
	// bo 7
}
