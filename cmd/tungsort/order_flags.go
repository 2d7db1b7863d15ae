package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
)

// sortWords gives the modifier that each value of --sort stands for.
var sortWords = map[string]string{
	"general-numeric": "g", "human-numeric": "h", "month": "M", "numeric": "n", "random": "R", "version": "V",
}

// registerOrder adds the flags that say how lines compare.
func (f *sortFlags) registerOrder(cmd *cobra.Command) {
	set, global := cmd.Flags(), &f.order.Global
	set.VarP(repeated{&f.order.Keys}, "key", "k", "sort by the key `POS1[,POS2]`; later keys break ties")
	set.VarP(repeated{&f.order.Separators}, "field-separator", "t", "split fields at the byte `SEP`, not before blanks")
	set.BoolVarP(&f.ignoreBlanks, "ignore-leading-blanks", "b", false, "skip the blanks that start a key")
	set.BoolVarP(&global.Dictionary, "dictionary-order", "d", false, "compare only letters, digits and blanks")
	set.BoolVarP(&global.Fold, "ignore-case", "f", false, "compare a-z as A-Z")
	set.BoolVarP(&global.General, "general-numeric-sort", "g", false, "compare as floating-point numbers, such as 1.5e-8")
	set.BoolVarP(&global.Human, "human-numeric-sort", "h", false, "compare as sizes, such as 2K and 1.5G")
	set.BoolVarP(&global.Printable, "ignore-nonprinting", "i", false, "compare only printable ASCII")
	set.BoolVarP(&global.Month, "month-sort", "M", false, "compare as months, JAN to DEC")
	set.BoolVarP(&global.Numeric, "numeric-sort", "n", false, "compare as decimal numbers, exactly at any length")
	set.BoolVarP(&global.Random, "random-sort", "R", false, "shuffle, keeping equal keys together")
	set.StringVar(&f.randomSource, "random-source", "", "let the first 16 bytes of `FILE` choose the order of -R")
	set.BoolVarP(&global.Version, "version-sort", "V", false, "compare as versions, so that 1.9 precedes 1.10")
	set.Var(repeated{&f.sortWords}, "sort", "-g, -h, -M, -n, -R or -V as a `WORD`, such as month")
	set.BoolVarP(&global.Reverse, "reverse", "r", false, "reverse the order")
	set.BoolVarP(&f.order.Stable, "stable", "s", false, "keep lines with equal keys in input order")
	words := cobra.FixedCompletions(slices.Sorted(maps.Keys(sortWords)), cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("sort", words))
}

func (f *sortFlags) newOrder() (*keys.Order, error) {
	opts := f.order
	opts.Stable, opts.Times, opts.OmitIntegers = f.stable(), f.records.csv, true
	opts.Global.SkipStartBlanks, opts.Global.SkipEndBlanks = f.ignoreBlanks, f.ignoreBlanks
	for _, prefix := range f.sortWords {
		word, err := completeValue("sort", prefix, slices.Sorted(maps.Keys(sortWords)))
		if err = cmp.Or(err, opts.Global.Set(sortWords[word])); err != nil {
			return nil, err
		}
	}
	var err error
	if opts.Seed, err = readSeed(f.randomSource); err != nil {
		return nil, fmt.Errorf("--random-source: %w", err)
	}
	return keys.New(opts)
}

// stable reports whether lines with equal keys are equal, and not compared whole.
func (f *sortFlags) stable() bool { return f.order.Stable || f.unique || f.count }

// completeValue returns the one of a flag's values that prefix abbreviates.
func completeValue(flag, prefix string, values []string) (string, error) {
	if matches := completions(prefix, values); len(matches) == 1 {
		return matches[0], nil
	}
	return "", fmt.Errorf("--%s is %q; it must be one of %s", flag, prefix, strings.Join(values, ", "))
}

// readSeed returns a seed from as many bytes of a file as GNU sort reads, or a
// random one for no file.
func readSeed(path string) (seed uint64, err error) {
	if path == "" {
		return rand.Uint64(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	var source [16]byte
	n, err := io.ReadFull(file, source[:])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, fmt.Errorf("%s has %d bytes, and %d are needed", path, n, len(source))
	}
	return xxhash.Sum64(source[:]), err
}
