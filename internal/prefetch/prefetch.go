// Package prefetch asks the processor for memory that is about to be read.
package prefetch

// Batch is how many records to prefetch while copying the ones before them.
// BenchmarkSorter in the root package chose it.
const Batch = 16

// Lines returns how many cache lines to fetch for records of about this size.
// The processor's own prefetcher finds the rest of a long one.
func Lines(size int) int { return min((size+63+48)/64, 8) }
