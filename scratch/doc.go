// Package scratch provides temporary disk space that cannot outlive its
// process.
//
// A [Space] creates a [File], which is appended to, read at any offset, and
// given back piece by piece or all at once. An engine with a spill manager of
// its own implements those two interfaces. Everyone else uses a [Disk], which
// spreads files over directories and holds them to a quota.
//
// A Disk's files have no names, so the system reclaims them however the process
// ends. On Linux they never have one. On other Unix systems, and on a file
// system without O_TMPFILE, each has a name for a moment while it is empty. On
// Windows each is deleted when its handle closes.
//
// Discarding part of a file frees its disk blocks on Linux. Elsewhere it only
// credits the quota, and the blocks are freed by Close.
//
// A directory in memory defeats the purpose of spilling: ask [InMemory].
package scratch
