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
// Files lie in the page cache while memory is plentiful, since on a slow disk that is far
// faster. Past [Options.CacheLimit] they go to the disk, and push no other data out of the cache.
//
// A directory in memory defeats the purpose of spilling: ask [InMemory].
//
// # Encryption
//
// [Encrypted] wraps any Space in AES-128 in counter mode. The key is random and
// exists only in the process's memory, and no part of a key stream is used twice.
// That keeps records from whoever reads the storage, during the sort or after it:
// a stolen or reused disk, a snapshot, or the operator of a remote Space.
//
// It does not hide the number and sizes of files, or when and where they are read
// and written; with a codec, sizes show how well the records compress. It does not
// authenticate: the sorter's checksums catch accidental damage, but someone who
// can write to the storage can change records unnoticed. It is no defence against
// reading the process's memory, its swap or a core dump, which hold the key and
// the records. Outputs, such as a shuffle's files, are not scratch space and stay
// in the clear.
package scratch
