package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/sparkpipe"
)

const parentCheckInterval = 200 * time.Millisecond

func newSparkMapWriterCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "spark-map-writer",
		Short:  "Write map outputs for the Spark plug-in (private; it may change in any release)",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if pipe, ok := cmd.InOrStdin().(*os.File); ok {
				sparkpipe.EnlargePipe(pipe)
			}
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			go cancelIfOrphaned(ctx, cancel, os.Getppid())
			return sparkpipe.Serve(ctx, cmd.InOrStdin(), cmd.OutOrStdout(), version())
		},
	}
}

// cancelIfOrphaned stops a merge whose executor has died. At other times the end
// of the input says so. Linux's parent-death signal would not do: it follows the
// thread that started the child, and a JVM retires its task threads.
func cancelIfOrphaned(ctx context.Context, cancel context.CancelFunc, parent int) {
	for tick := time.Tick(parentCheckInterval); os.Getppid() == parent; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
	cancel()
}
