package main

import "github.com/spf13/cobra"

func newInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect",
		Short: "Print the records of a file in one of Spark's formats",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newInspectSpillCommand(), newInspectShuffleCommand())
	return cmd
}
