// Package prefetch asks the processor for memory that is about to be used.
package prefetch

// Ahead is how many records before its use to ask for one. Asking for one each time
// that one is used works far better than asking in bursts, most of which the
// processor drops. BenchmarkSorter in the root package chose it.
const Ahead = 16

// Span returns how much to ask for of records of about this size. The processor's
// own prefetcher finds the rest of a long one.
func Span(size int) int { return min(size, 512) }
