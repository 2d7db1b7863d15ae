package main

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/codec"
)

// A decimal is an integer flag in which a leading zero does not mean octal, as it
// does in pflag's own.
type decimal[T int | int64] struct{ value *T }

func (d decimal[T]) String() string { return strconv.FormatInt(int64(*d.value), 10) }
func (decimal[T]) Type() string     { return "int" }

func (d decimal[T]) Set(s string) error {
	n, err := strconv.ParseInt(strings.TrimSpace(s), 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		n, err = strconv.ParseInt(s, 0, 64) // such as 0x10 or 1_000
	}
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return errors.New("it takes a whole number")
	case err != nil || int64(T(n)) != n:
		return errors.New("the number is too large")
	}
	*d.value = T(n)
	return nil
}

// A repeated is a flag that keeps each value that it is given. pflag's own takes a CSV writer and
// its buffer just to be declared, which shows in the time of a small sort.
type repeated struct{ values *[]string }

func (r repeated) String() string { return strings.Join(*r.values, ",") }
func (repeated) Type() string     { return "stringArray" } // so that cobra completes it again

func (r repeated) Set(s string) error {
	*r.values = append(*r.values, s)
	return nil
}

// addCodecFlag adds --codec, which defaults to what c holds.
func addCodecFlag(cmd *cobra.Command, c *codec.Codec, usage string) {
	cmd.Flags().TextVar(c, "codec", *c, usage+": none, lz4, snappy or zstd")
	names := []string{"none", "lz4", "snappy", "zstd"}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("codec", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
}

// addTempDirFlag adds -T.
func addTempDirFlag(cmd *cobra.Command, dirs *[]string) {
	cmd.Flags().VarP(repeated{dirs}, "temporary-directory", "T", "spill to `DIR`, not to $TMPDIR or /tmp; several are used in turn")
	cobra.CheckErr(cmd.MarkFlagDirname("temporary-directory"))
}

// addParallelFlag adds --parallel, whose value goes through checkParallel.
func addParallelFlag(cmd *cobra.Command, n *int, usage string) {
	*n = runtime.GOMAXPROCS(0)
	cmd.Flags().Var(decimal[int]{n}, "parallel", usage)
}

func checkParallel(n int) error {
	if n < 1 {
		return fmt.Errorf("--parallel is %d; it must be at least 1", n)
	}
	return nil
}
