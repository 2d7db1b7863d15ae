package tungsort

import (
	"fmt"

	"github.com/tungsort/tungsort/internal/derive"
)

// EncodingOf derives the [Encoding] of a struct, or of a pointer to one, that sorts by the
// named fields. Call it once, and use the result from any goroutines.
//
// A key is a field's name, or a path such as "Address.City". A "-" before it means
// descending. The field is an integer, float, bool, string, time.Time, slice or array of
// bytes, or a pointer to one. A nil pointer is less than any value, -0 equals 0, and NaN is
// greater than +Inf. With no keys, Key is nil for the caller to set, as for a collation.
// Otherwise Key must stay, since Decode takes fields from the key.
//
// Every field is carried, exported or not: booleans, numbers, strings, times with their
// zones, pointers, slices, arrays, maps, structs, and types that marshal themselves. Any
// other field, such as an interface, is an error that names it, unless it has the tag
// `tungsort:"-"`, which leaves it out. Pointers come back pointing to copies. TryValue
// refuses a value that contains itself.
//
// The bytes are a stored format, which docs/keys.md specifies. A record that was written
// with other fields or keys is an [ErrCorrupt] to Decode.
func EncodingOf[T any](keys ...string) (Encoding[T], error) {
	e, err := derive.New[T](keys)
	if err != nil {
		return Encoding[T]{}, fmt.Errorf("sorter encoding: %w", err)
	}
	return Encoding[T]{Key: e.Key, TryValue: e.Value, Decode: e.Decode}, nil
}
