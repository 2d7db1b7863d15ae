package main

import (
	"bytes"
	"errors"
	"io"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/compressed"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/linesort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/size"
)

// defaultBudgetPercent leaves most memory to the page cache and to neighbours.
const defaultBudgetPercent = 25

// To find the memory available takes several files of the kernel's, and an eighth of the time of
// a sort of a few lines. An input of under smallInput bytes is sorted in smallBudget instead.
const smallInput, smallBudget = 16 << 10, 16 << 20

// setDefaultBudget completes the options of a job with no -S, whose inputs have total bytes, or -1.
func (f *sortFlags) setDefaultBudget(opts *linesort.Options, total int64) (err error) {
	small := false
	// A merge or a check must not wait for more than it needs, and --stats shows the default.
	if !f.merge && !f.checking() && !f.stats {
		if small, opts.Stdin, err = isSmall(opts.Inputs, opts.Stdin, total); err != nil {
			return err
		}
	}
	opts.Budget = smallBudget
	if !small {
		opts.Budget, err = size.Percent(defaultBudgetPercent)
	}
	return err
}

// isSmall reports whether the inputs are known to be small. To tell that of a pipe it reads
// ahead, and returns the standard input to go on with.
func isSmall(inputs []string, stdin io.Reader, total int64) (small bool, rest io.Reader, err error) {
	if total >= 0 {
		for _, name := range inputs {
			if compressed.Of(name) != compressed.None {
				return false, stdin, nil
			}
		}
		return total > 0 && total < smallInput, stdin, nil // a file of /proc has the size 0
	}
	if len(inputs) > 1 || inputs[0] != "-" {
		return false, stdin, nil
	}
	start := make([]byte, smallInput)
	n, err := io.ReadFull(stdin, start)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return true, bytes.NewReader(start[:n]), nil
	}
	return false, io.MultiReader(bytes.NewReader(start), stdin), err
}
