package partition_test

import (
	"fmt"
	"log"

	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/row"
)

// Sample the keys, and split them into three ranges.
func Example() {
	sample, err := partition.NewSample(partition.SampleOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, key := range []string{"fir", "ash", "yew", "elm", "oak", "box"} {
		sample.Add([]byte(key), 1)
	}
	bounds := sample.Bounds(3)
	ranges, err := partition.NewRange(3, bounds)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", bounds)
	fmt.Println(ranges.Partition([]byte("larch")))
	// Output:
	// [elm oak]
	// 1 <nil>
}

func ExamplePartitioning_Satisfies() {
	have := partition.Partitioning{Kind: partition.Hash, Columns: []int{0}, Partitions: 16}
	groupBy := partition.Distribution{Kind: partition.Clustered, Columns: []int{0, 1}}
	orderBy := partition.Distribution{Kind: partition.Ordered, Orders: []row.SortOrder{row.Asc(0)}}
	fmt.Println(have.Satisfies(groupBy), have.Satisfies(orderBy))
	// Output: true false
}
