// Package sortkey encodes values so that their bytes, compared as
// [bytes.Compare] does, order as the values do. A sorter can then radix-sort
// typed, multi-column keys with no comparator.
//
// Each Append function adds one column to a key, and a tuple is its columns
// one after another:
//
//	key = sortkey.AppendString(key[:0], city, sortkey.Asc)
//	key = sortkey.AppendInt64(key, population, sortkey.Desc)
//
// Keys hold no type information. Those compared with each other must have the
// same types and orders, column by column, and a [Decoder] must be told both.
// Equal values have equal bytes, so keys also serve for hashing and grouping.
//
// The encoding is a stored format: it will not change. docs/keys.md in the
// repository specifies it.
//
// The Prefix functions are a separate encoding, the 8-byte sort prefixes that
// Spark writes to its spill files.
package sortkey
