// Package panics carries a panic in a caller's code from the goroutine where it
// happened to the one that it belongs to.
package panics

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// An Error is a panic that was caught.
type Error struct {
	value any
	stack []byte
}

func (e *Error) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.value, e.stack) }

// Catch calls f, and returns a panic in it as an *Error.
func Catch(f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &Error{v, debug.Stack()}
		}
	}()
	return f()
}

// Resume panics with the original value if err holds an *Error.
func Resume(err error) {
	if e, ok := errors.AsType[*Error](err); ok {
		panic(e.value)
	}
}
