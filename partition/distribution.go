package partition

import (
	"slices"

	"github.com/tungsort/tungsort/row"
)

// A Distribution is what an operator requires of the way its input rows are
// spread over partitions. It is a plain value, whose slices this package only
// reads. The zero value requires nothing.
type Distribution struct {
	Kind DistributionKind

	// Columns are the keys of Clustered and HashClustered. For Broadcast they
	// are the keys that the rows are looked up by, if any.
	Columns []int

	// ExactColumns makes Clustered accept only a partitioning on all of Columns,
	// in their order. One on fewer columns is correct, but may be skewed.
	ExactColumns bool

	// Orders is the order of Ordered.
	Orders []row.SortOrder

	// Partitions is the required number of partitions. 0 means any.
	Partitions int
}

// DistributionKind tells the distributions apart.
type DistributionKind uint8

// The kinds of distribution.
const (
	Unspecified   DistributionKind = iota // rows may be anywhere
	AllTuples                             // all rows are in one partition
	Broadcast                             // every task sees all rows
	Clustered                             // rows that are equal on Columns share a partition
	HashClustered                         // rows are where NewSQLHash on Columns puts them
	Ordered                               // no row sorts after a row of a later partition
)

// A Partitioning says how rows are in fact spread over partitions. It is a
// plain value, whose slices this package only reads. The zero value promises
// nothing.
type Partitioning struct {
	Kind PartitioningKind

	// Columns are the keys of Hash. For Replicated they are the keys that the
	// rows can be looked up by, if any.
	Columns []int

	// Orders is the order of Range.
	Orders []row.SortOrder

	// Partitions is the number of partitions. Single and Replicated have one,
	// whatever it says.
	Partitions int
}

// PartitioningKind tells the partitionings apart.
type PartitioningKind uint8

// The kinds of partitioning.
const (
	Unknown    PartitioningKind = iota // by no known rule
	Single                             // by NewSingle
	RoundRobin                         // by NewRoundRobin
	Hash                               // by NewSQLHash on Columns
	Range                              // by NewRange on the sort keys of Orders
	Replicated                         // a broadcast: every task sees all rows
)

// Satisfies reports whether rows partitioned as p meet d with no shuffle. The
// rules are Spark's, under which a partitioning that merely happens to have one
// partition is not Single.
func (p Partitioning) Satisfies(d Distribution) bool {
	partitions := p.Partitions
	if p.Kind == Single || p.Kind == Replicated {
		partitions = 1
	}
	if d.Partitions != 0 && d.Partitions != partitions {
		return false
	}
	switch d.Kind {
	case Unspecified:
		return true
	case AllTuples:
		return partitions == 1 && p.Kind != Replicated
	case Broadcast:
		return p.Kind == Replicated && slices.Equal(p.Columns, d.Columns)
	case Clustered:
		return p.Kind == Single ||
			p.Kind == Hash && d.clusteredBy(p.Columns) ||
			p.Kind == Range && d.clusteredBy(columnsOf(p.Orders))
	case HashClustered:
		return p.Kind == Single || p.Kind == Hash && slices.Equal(p.Columns, d.Columns)
	case Ordered:
		shared := min(len(p.Orders), len(d.Orders))
		return p.Kind == Single || p.Kind == Range && slices.Equal(p.Orders[:shared], d.Orders[:shared])
	default:
		return false
	}
}

// clusteredBy reports whether partitioning by columns clusters rows as d asks.
func (d Distribution) clusteredBy(columns []int) bool {
	if d.ExactColumns {
		return slices.Equal(columns, d.Columns)
	}
	for _, c := range columns {
		if !slices.Contains(d.Columns, c) {
			return false
		}
	}
	return true
}

func columnsOf(orders []row.SortOrder) []int {
	columns := make([]int, len(orders))
	for i, o := range orders {
		columns[i] = o.Column
	}
	return columns
}
