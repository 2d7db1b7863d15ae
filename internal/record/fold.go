package record

import (
	"errors"
	"fmt"
)

// ErrTooLarge reports a key and value that are larger than a sorter takes.
var ErrTooLarge = errors.New("record too large")

// A Fold makes one record of two with equal keys.
type Fold struct {
	// Combine is the caller's function. If it is nil, the first record stays.
	Combine func(key, acc, value []byte) []byte
	// MaxSize is the most that the key and the result may have together.
	MaxSize int
}

// Apply returns Combine's result, which may lie in acc, in value or elsewhere.
func (f *Fold) Apply(key, acc, value []byte) ([]byte, error) {
	acc = f.Combine(key, acc, value)
	if size := len(key) + len(acc); size > f.MaxSize {
		return nil, fmt.Errorf("%w: Combine made one of %d bytes, and MaxRecordSize is %d", ErrTooLarge, size, f.MaxSize)
	}
	return acc, nil
}
