// Package sparkpipe writes map outputs for the Spark plug-in, which talks to it
// over a child process's standard input and output.
//
// The protocol is private. It is outside the compatibility promise, and the jar
// accepts only a command of its own version. Integers are big-endian, and a
// string is a uint32 length and that many bytes.
//
//	child   "tungsort VERSION protocol 1\n"
//
// Then, for one map task after another:
//
//	parent  "TASK", uint32 partitions, uint32 workers, uint64 memory,
//	        string codec, string checksum (or "NONE"), string data file,
//	        uint32 count and that many strings: the scratch directories
//	parent  batches: a uint32 size of at most 128 KiB, then fragments that fill it,
//	        each a uint32 partition, a uint32 size and that many bytes
//	parent  a batch of size 0
//	child   "DONE", uint64 spills, bytes spilled from memory, bytes spilled to disk
//	        and peak memory; a uint64 length for each partition; and a uint64
//	        checksum for each, if the request named an algorithm
//
// A partition's segment of the data file is its fragments in order, compressed.
// The child does not know where records end, so the parent may cut one anywhere,
// and a record may be larger than the budget.
//
// The input may end between tasks. Any error ends the session: the command prints
// it and exits, and the parent removes the data file.
package sparkpipe
