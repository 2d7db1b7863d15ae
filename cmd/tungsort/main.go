// Command tungsort sorts files larger than memory within a byte budget,
// inspects Spark's spill and shuffle files, and measures the sorter under
// memory pressure. Run "tungsort help" for its subcommands.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

const messagePrefix = "tungsort: "

// Exit statuses, as a shell sees them from GNU sort.
const (
	statusDisorder   = 1
	statusTrouble    = 2
	statusClosedPipe = 128 + 13 // SIGPIPE
)

// errDisorder ends a check that has already said all it has to say.
var errDisorder = errors.New("input is not in order")

func main() {
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run runs the command and returns its exit status. There is no signal handler:
// temporary files and an unfinished output have no names to clean up.
func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.Execute(); {
	case err == nil:
		return 0
	case errors.Is(err, errDisorder):
		return statusDisorder
	case errors.Is(err, syscall.EPIPE):
		return statusClosedPipe
	default:
		fmt.Fprintf(stderr, "%s%v\n", messagePrefix, err)
		return statusTrouble
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tungsort",
		Short: "Sort more data than fits in memory, within a byte budget",
		Example: `  tungsort sort -S 128M -o sorted.txt big.txt
  tungsort inspect spill run.spill --codec lz4
  tungsort pressure --svg pressure.svg`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(newSortCommand(), newInspectCommand(), newPressureCommand(), newSparkMapWriterCommand())
	return root
}

// version returns the module version that the go command recorded.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
