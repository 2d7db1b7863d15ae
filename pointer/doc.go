// Package pointer packs the location of a record into one word, in Spark's two
// layouts. From the high bits to the low:
//
//	Address   page 13, offset 51
//	Packed    partition 24, page 13, offset 27
//
// A field that does not fit is an error; it never wraps. Pointers are plain
// values, which any goroutine may use.
package pointer
