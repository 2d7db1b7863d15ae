package tungsort_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/sortkey"
)

// Sort structs by customer, and each customer's by total, greatest first.
func ExampleSortSeq() {
	type Order struct {
		Customer string
		Total    float64
		Items    []string
	}
	ctx := context.Background()
	orders := slices.Values([]Order{{"Bo", 7, nil}, {"Ada", 3, []string{"fig"}}, {"Ada", 20.5, []string{"pear", "plum"}}})

	encoding, err := tungsort.EncodingOf[Order]("Customer", "-Total")
	if err != nil {
		log.Fatal(err)
	}
	opts := tungsort.Options{MemoryLimit: 16 << 20}
	for order, err := range tungsort.SortSeq(ctx, orders, encoding, opts) { // orders is an iter.Seq[Order]
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(order.Customer, order.Total)
	}
	// Output:
	// Ada 20.5
	// Ada 3
	// Bo 7
}

// Sort by name as a German dictionary does, and then youngest first. By their bytes,
// the names would come as Adler, Zander, von Berg, Ärmel.
func Example_collation() {
	type Person struct {
		Name string
		Born int64
	}
	people := slices.Values([]Person{{"Zander", 1970}, {"Ärmel", 1955}, {"von Berg", 1981}, {"Adler", 1964}, {"Ärmel", 1990}})

	encoding, err := tungsort.EncodingOf[Person]() // with no keys, the value holds every field
	if err != nil {
		log.Fatal(err)
	}
	collator, buffer := collate.New(language.German), new(collate.Buffer)
	encoding.Key = func(dst []byte, p Person) []byte {
		buffer.Reset()
		dst = sortkey.AppendBytes(dst, collator.KeyFromString(buffer, p.Name), sortkey.Asc)
		return sortkey.AppendInt64(dst, p.Born, sortkey.Desc)
	}
	for p, err := range tungsort.SortSeq(context.Background(), people, encoding, tungsort.Options{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(p.Name, p.Born)
	}
	// Output:
	// Adler 1964
	// Ärmel 1990
	// Ärmel 1955
	// von Berg 1981
	// Zander 1970
}
