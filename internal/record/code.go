package record

import "github.com/tungsort/tungsort/internal/keys"

// An offset-value code says where a key first differs from the one before it,
// and what it has there. Keys are cut into columns of 6 bytes, and a code is
//
//	13 bits   topColumn minus the number of the first column that differs
//	48 bits   the key's bytes in that column, padded with zeros
//	 3 bits   how many bytes it has there
//
// with the low 51 bits inverted for a descending order. Of two keys coded against
// the same one, the lesser code comes first, and the other's code holds against
// the winner too. So a merge never compares a shared prefix twice, and rarely
// looks at a key at all. No code has all bits set.
const (
	// Repeat is the code of a key that equals the one before it.
	Repeat = 0

	columnBytes = 6
	columnShift = 51
	valueMask   = 1<<columnShift - 1
	topColumn   = 1<<(64-columnShift) - 2
	// deepCode stands for any difference from column topColumn-1 on.
	deepCode = 1 << columnShift
)

// Code returns the code of key, which does not come before prev.
func (o *Order) Code(prev, key []byte) uint64 {
	shared := keys.Shared(prev, key)
	if shared == len(prev) && shared == len(key) {
		return Repeat
	}
	return o.codeAt(key, shared)
}

// FirstCode returns the code of a key that has none before it.
func (o *Order) FirstCode(key []byte) uint64 { return o.codeAt(key, 0) }

// QuickCode is Code from the two keys' prefixes. It works, and reports so, if
// they differ in the first column and the key fills it.
func (o *Order) QuickCode(prev, prefix uint64, keyLen int) (uint64, bool) {
	return topColumn<<columnShift | (prefix>>16<<3 | columnBytes) ^ o.flip&valueMask,
		(prev^prefix)>>16 != 0 && keyLen >= columnBytes
}

// codeAt returns the code of a key that first differs at the given byte.
func (o *Order) codeAt(key []byte, at int) uint64 {
	column := uint(at) / columnBytes
	if column >= topColumn-1 {
		return deepCode
	}
	key = key[column*columnBytes:]
	value := keys.Prefix(key)>>16<<3 | uint64(min(len(key), columnBytes))
	return uint64(topColumn-column)<<columnShift | value ^ o.flip&valueMask
}

// BreakCodeTie compares two keys with the same code. It reports whether a comes
// first, as it does if they are equal, and returns the loser's code against the
// winner.
func (o *Order) BreakCodeTie(a, b []byte, code uint64) (aFirst bool, loser uint64) {
	if code == Repeat {
		return true, Repeat
	}
	at := int(topColumn-code>>columnShift) * columnBytes
	at += keys.Shared(a[at:], b[at:])
	if at == len(a) && at == len(b) {
		return true, Repeat
	}
	less := at == len(a) || at < len(b) && a[at] < b[at]
	if less != o.Descending {
		return true, o.codeAt(b, at)
	}
	return false, o.codeAt(a, at)
}
