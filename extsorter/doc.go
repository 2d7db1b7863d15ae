// Package extsorter sorts more records than fit in memory. Most programs use it
// through package tungsort; come here for Spark's prefixes and nulls, or for a
// row buffer that spills.
//
// # How it works
//
// An [UnsafeExternalSorter] copies records into a batch: pages, and an array of
// (prefix, address) pairs. A full batch is radix sorted and becomes a run. Runs
// stay in memory while there is room, and are written to scratch space once
// there is not. With several workers the budget is split into several batches,
// so that some are sorted and written while the next one fills.
//
// The output is a merge of the runs, in memory or not, with ties going to the
// earlier run. Runs that follow each other, as those of sorted input do, are
// chained rather than merged. If the runs' buffers do not fit the budget,
// extra passes first merge some neighbours.
//
// # Sharing memory
//
// Insert writes to a small buffer, and Next reads from one. Those two are all
// that is pinned, and the only things that are used without the sorter's lock,
// which is taken once for each buffer. Another goroutine that is short of memory
// can therefore spill everything else at any time: the batch being filled, and
// the runs and buffers of a merge that is half read.
package extsorter
