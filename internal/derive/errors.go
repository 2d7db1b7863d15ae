package derive

import (
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter"
)

const (
	// maxDepth is how many pointers, slices and maps may lie one inside another. It bounds
	// the stack of the encoder and of the decoder.
	maxDepth = 10_000
	// maxSize is more than any record may have. A small value can pass it if many of its
	// pointers share a target, since that is written once for each.
	maxSize = 1 << 30
)

var (
	errCycle    = errors.New("the value contains itself")
	errTooDeep  = fmt.Errorf("the value is nested more than %d deep", maxDepth)
	errTooLarge = fmt.Errorf("%w: its encoding passes 1 GiB", extsorter.ErrRecordTooLarge)

	errCutShort = corrupt("the record ends too soon")
	errBadMark  = corrupt("a byte that must be 0 or 1 is neither")
)

func corrupt(why string) error { return fmt.Errorf("%w: %s", codec.ErrCorrupt, why) }

// A fieldError is an error and the field that it arose in.
type fieldError struct {
	path  string // grows at its start as the error is passed up
	isCut bool   // whether the path has stopped growing
	err   error
}

func (e *fieldError) Error() string { return e.path + ": " + e.err.Error() }
func (e *fieldError) Unwrap() error { return e.err }

// inField returns err with path put before the path that it has. Of a very long
// path, only the end is kept.
func inField(path string, err error) error {
	const longest = 200
	inner, hasPath := err.(*fieldError) //nolint:errorlint // One that a user's error wraps is of another record.
	switch {
	case !hasPath:
		return &fieldError{path: path, err: err}
	case inner.isCut:
		return err
	case len(inner.path) > longest:
		return &fieldError{path: "(...)" + inner.path, isCut: true, err: inner.err}
	}
	return &fieldError{path: path + inner.path, err: inner.err}
}

func inElement(i int, err error) error { return inField(fmt.Sprintf("[%d]", i), err) }

// inRecord finishes an error's path with the name of the record's type.
func inRecord(doing, typeName string, err error) error {
	return fmt.Errorf("%s %s%w", doing, typeName, inField("", err))
}
