// Package tungsort sorts more data than fits in memory, off the Go heap, inside
// a byte budget that is true.
//
// Make a [Sorter] with [New], give it keys and values with [Sorter.Add], and read
// them back in order from the [Iterator] that [Sorter.Sorted] returns. Keys order
// as bytes.Compare orders them; package sortkey makes such keys from numbers,
// strings, times and tuples. [Options] adds a comparator, a fold over equal keys,
// a top N, compression, and a budget that many sorters share.
//
// To sort structs, derive their encoding with [EncodingOf], and range over [SortSeq].
//
// To use several goroutines, give each a [Writer], and call [Sorter.Finish] in
// place of Sorted. Its [Result] splits into ranges that are read side by side.
// [Result.WriteTo] saves it, and [Open] reads saved results as one. A [Buffer]
// spills like a sorter, and keeps the order of arrival.
//
// Records that are in order already need no sorter: [Merge] reads several inputs as
// one, and [Save] writes one as a saved result.
//
// # Promises
//
//   - The budget covers records, pointers, sort scratch, buffers and codec state.
//     A process that only sorts stays under the budget plus 16 MiB resident.
//   - The sort is stable, and its output is the same at every budget, codec and
//     number of workers.
//   - It finishes, or returns an error that errors.Is can tell apart. What is read
//     back from disk has passed a checksum.
//   - Scratch files have no name, so they never outlive the process.
//
// # Caveats
//
//   - Close every sorter: its memory is mapped, and no collector will free it.
//   - Key and Value point into that memory. Copy what you keep beyond the next
//     call to Next; after Close, touching them can crash the process. A race
//     build overwrites them, so that a test finds what was kept.
//   - GOMEMLIMIT does not see the budget, so subtract it.
//   - If the temporary directory is a tmpfs, spills use memory after all.
//     scratch.InMemory tells.
package tungsort
