// Package partition decides which partition of a shuffle a record goes to, and
// whether data that is already partitioned needs a shuffle at all.
//
// A [Partitioner] maps bytes to a partition:
//
//	NewHash           any key, by a fast hash
//	NewSQLHash        a row, by columns, as Spark SQL does
//	NewRDDHash        a row, by one column, as Spark's HashPartitioner does
//	NewRDDStringHash  a UTF-8 key, likewise
//	NewRange          any key, between bounds that a Sample chooses
//	NewRoundRobin     sorted records, evenly, the same way on every attempt
//	NewSingle         everything to one partition
//	NewFunc           by the caller's own rule
//
// A [Partitioning] describes how rows are spread, a [Distribution] what an
// operator needs, and [Partitioning.Satisfies] compares the two.
package partition
