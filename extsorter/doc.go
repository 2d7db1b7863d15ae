// Package extsorter sorts more records than fit in memory. It is the engine under every sorter
// and shuffle writer of this module. Most programs use it through package tungsort; come here
// for prefixes and nulls of your own, or for Spark's spill stream.
//
// # The order of calls
//
//	NewUnsafeExternalSorter   reserves what the sort needs to finish
//	Insert, Add               on the sorter, or on a Writer for each goroutine
//	Sorted or WriteSorted     one pass over the output, which frees the runs as it goes; or
//	Finish                    a Result, whose ranges any goroutines may read, any number of times
//	Close
//
// A [ShuffleExternalSorter] is the same sorter with batches that group bytes by partition.
//
// # The algorithm
//
// A [Writer] copies records into its stage, a buffer that fits a core's first cache, with no
// lock. A full stage moves to the writer's batch: a page of records, and an
// [insorter.UnsafeInMemorySorter] of their (prefix, address) pairs. A full batch is radix sorted
// and becomes a run. Runs stay in memory while there is room, and go to scratch space after that,
// as Spark spill streams inside checksummed frames.
//
// The output is a merge of the runs, one cache-sized range of keys at a time. Workers sort each
// range as they would a batch, and a [ChainedIterator] hands out one range after another. If the
// budget cannot hold a block of each run, passes first merge some neighbours. A sort so small that it
// lies in the sorter's reservation needs no run and no merge: see small.go.
//
// The sort is stable because runs are listed by writer and then by age, every sort of pairs is
// stable, a merge gives ties to the earlier run, and a pass merges only neighbours.
//
// # Who decides
//
// All decisions about memory and runs are made by one pure function, in internal/plan. A goroutine
// that needs something, such as a new batch or an open merge, goes to the one loop in control.go.
// That shows the planner the sorter's state, carries out the step that it names, and repeats. A
// neighbour that wants memory back comes to the same loop, so it can make the sorter give up
// everything but its stages and outputs at any time, even in the middle of the output.
//
// # Locks
//
// From first taken to last:
//
//	reader.turn       held while an iterator fills its output, so that no sibling takes its merge
//	callbacks.serial  held around the caller's functions, if it asked for one worker
//	Writer.mu         held while records move from the stage to the batch
//	controller.mu     guards the state; never held across I/O or a caller's function
//
// A merge has a gate in place of a lock: see internal/gate. reservation.mu is held alone, since it
// is held while neighbours spill. No lock is held across a caller's Write.
//
// docs/architecture.md has a map of the parts.
package extsorter
