// Package spillwriter writes and reads the spill files of Apache Spark's
// UnsafeExternalSorter.
//
// A file is one stream of a [codec.Codec], which the file does not name. Inside
// it, with every integer big-endian:
//
//	file   = count:int32 record...
//	record = length:int32 prefix:uint64 payload:[length]byte
//
// The count comes first, so a [Writer] must be told it. A [Reader] is stricter
// than Spark's: it refuses a cut file, bytes after the last record, and a
// negative count or length. The format has no checksum, so a changed prefix or
// payload can go unnoticed under every codec but lz4, whose blocks have one.
package spillwriter
