package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/codec"
)

// addCodecFlag adds --codec, which defaults to what c holds.
func addCodecFlag(cmd *cobra.Command, c *codec.Codec, usage string) {
	cmd.Flags().TextVar(c, "codec", *c, usage+": none, lz4, snappy or zstd")
	names := []string{"none", "lz4", "snappy", "zstd"}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("codec", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
}

// addTempDirFlag adds -T.
func addTempDirFlag(cmd *cobra.Command, dirs *[]string) {
	cmd.Flags().StringArrayVarP(dirs, "temporary-directory", "T", nil, "spill to `DIR`, not to $TMPDIR or /tmp; several are used in turn")
	cobra.CheckErr(cmd.MarkFlagDirname("temporary-directory"))
}

// addParallelFlag adds --parallel, whose value goes through checkParallel.
func addParallelFlag(cmd *cobra.Command, n *int, usage string) {
	cmd.Flags().IntVar(n, "parallel", runtime.GOMAXPROCS(0), usage)
}

func checkParallel(n int) error {
	if n < 1 {
		return fmt.Errorf("--parallel is %d; it must be at least 1", n)
	}
	return nil
}
