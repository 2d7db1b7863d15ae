// Command tungsort sorts files larger than memory within a byte budget,
// inspects Spark's spill and shuffle files, and measures the sorter under
// memory pressure. Run "tungsort help" for its subcommands.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	_ "github.com/tungsort/tungsort/cmd/tungsort/internal/earlystack" // for a quick start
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
	handOver(os.Args)
	err := startPoller()
	if err == nil {
		err = execute(os.Args[0], os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	}
	// Some file systems, NFS among them, report a failed write only at the close.
	os.Exit(exitStatus(cmp.Or(err, os.Stdout.Close()), os.Stderr))
}

// execute runs the command, which was started under the name program. There is no
// signal handler: temporary files and an unfinished output have no names to
// clean up.
func execute(program string, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	namedSort := isNamedSort(program)
	if namedSort {
		args = append([]string{"sort"}, args...)
	}
	root := newRootCommand()
	root.AddCommand(newSortCommand(namedSort))
	if len(args) > 0 && args[0] == "sort" {
		// Scripts start many small sorts, which should not pay for the other subcommands.
		root.CompletionOptions.DisableDefaultCmd = true
		root.SetHelpCommand(&cobra.Command{Use: "help", Hidden: true})
	} else {
		root.Version = version()
		root.AddCommand(newInspectCommand(), newPressureCommand(), newSparkMapWriterCommand(), newSparkSortCommand())
	}
	// What Find does not know, Execute completes or refuses.
	if cmd, rest, err := root.Find(args); err == nil && cmd != root {
		if rest, err = respell(rest, cmd.Flags(), cmd.CommandPath() == "tungsort sort"); err != nil {
			return err
		}
		args = append(strings.Fields(cmd.CommandPath())[1:], rest...)
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return root.Execute()
}

// exitStatus prints what there is to say of an error, and returns the exit
// status.
func exitStatus(err error, stderr io.Writer) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errDisorder):
		return statusDisorder
	case isClosedPipe(err):
		return statusClosedPipe
	case errors.Is(err, syscall.EMFILE):
		err = fmt.Errorf("%w; raise ulimit -n", err)
	}
	fmt.Fprintf(stderr, "%s%v\n", messagePrefix, err)
	return statusTrouble
}

// newRootCommand returns the command without its subcommands.
func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tungsort",
		Short: "Sort more data than fits in memory, within a byte budget",
		Example: `  tungsort sort -S 128M -o sorted.txt big.txt
  tungsort inspect spill run.spill --codec lz4
  tungsort pressure --svg pressure.svg`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	return root
}

// version returns the module version that the go command recorded.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
