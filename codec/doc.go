// Package codec compresses bytes and frames them as Apache Spark does: lz4 as
// lz4-java's block stream, snappy as the xerial stream, and zstd as a standard
// frame. The first two are not the LZ4 and Snappy frame formats.
//
// An [Encoder] and a [Decoder] each work in two ways: on whole buffers
// ([Encoder.Append], [Decoder.Decode]) and on streams (Reset, then Write or
// Read). Neither starts a goroutine, both are meant to be reused, and a
// [Codec] states the most memory that each can hold, so that a caller can
// charge it to a budget first.
//
// To keep that bound, a Decoder reads what Spark writes with its default
// settings and refuses anything larger: lz4 and snappy blocks above 32 KiB, and
// zstd windows above 512 KiB.
//
// Only lz4 carries a checksum. Under snappy and zstd a changed byte can decode
// to other bytes, and a snappy stream cut between two chunks reads as a shorter
// one. Add a checksum or a length where that matters.
package codec
