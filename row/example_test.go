package row_test

import (
	"fmt"
	"log"

	"github.com/tungsort/tungsort/row"
)

func Example() {
	schema, err := row.NewSchema(row.Int32, row.String)
	if err != nil {
		log.Fatal(err)
	}
	b := row.NewBuilder(schema)
	b.AddInt32(7)
	b.AddString("oak")
	r, err := b.Finish()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Int32(0), r.String(1), len(r.Data()))

	keys, err := row.NewKeyEncoder(schema, row.Asc(1), row.Desc(0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("% x\n", keys.Append(nil, r))
	// Output:
	// 7 oak 32
	// 01 6f 61 6b 00 01 7f ff ff f8
}
