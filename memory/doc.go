// Package memory shares one byte budget among the sorters and operators of an
// engine.
//
// A [Manager] is the budget. A [Task] is a query or a part of one: it may use
// whatever is idle, and is owed an equal share of what the others leave or can
// spill. A [Consumer] is one data structure of a task. It takes [Page]s, which lie
// off the Go heap, or acquires plain bytes to account for memory on the heap. When
// the budget runs short, the manager calls the [Spiller] of some consumer on
// the goroutine that wants the memory, so an idle holder starves nobody.
//
// When more queries may arrive than fit, start each with [Manager.Admit]. It waits
// its turn until the query's memory can be set aside, and can cap the query too.
// No other call waits for memory to be released.
//
// # Rules for a consumer
//
//   - Hold no lock that Spill takes while calling a method that takes a
//     context, or Close. The Try methods, Release and Free never spill, and are
//     safe under any lock.
//   - Spill may run on any goroutine, at any time until Close returns. It frees
//     what it can, and never acquires. So it must not add to a sorter on the same
//     budget: write to scratch space instead.
//   - Use a page that Spill may free only while holding the lock that Spill takes.
//   - Reserve at creation what it takes to make progress. Requests within the
//     reservation are always granted.
//
// Mapped pages are invisible to GOMEMLIMIT: subtract the budget from it.
package memory
