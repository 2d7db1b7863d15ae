package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/compressed"
	"github.com/tungsort/tungsort/scratch"
)

// newSortCommand returns the subcommand. namedSort says that the program was
// started under that name, in place of the system's sort.
func newSortCommand(namedSort bool) *cobra.Command {
	flags := sortFlags{namedSort: namedSort}
	cmd := &cobra.Command{
		Use:   "sort [FILE...]",
		Short: "Sort lines as LC_ALL=C sort does",
		Long: `Sort the lines of the FILEs, or of standard input for none and for "-".
The output is that of GNU sort under LC_ALL=C: bytes are compared, in any locale.

A key's POS is F[.C][bdfghiMnRrV]: field F and byte C of it, counted from 1, and
modifiers that act as the options of those letters. With no POS2, the key
runs to the end of the line. A key with modifiers of its own ignores all those
options. Lines with equal keys are compared whole, unless -s or -u is given.
Without --csv, fields are split as GNU sort splits them, with no CSV quoting: a
separator inside quotes still separates. With it, the modifier t reads a time.

Files named .gz, .zst or .bz2 are decompressed, and -o compresses to .gz or .zst.

SIZE is a whole number and b, K (the default), M, G, T or % of the memory that
the machine, the container and ulimit allow. It covers every buffer, and a line
may be a fifth of it.

The exit status is 0 for success, 1 if -c or -C finds disorder, and 2 for trouble.`,
		Example: `  tungsort sort -S 128M -o sorted.txt big.txt
  tungsort sort -k1,1V -k2,2n regions.bed
  tungsort sort --csv --by total:nr --by region sales.csv
  tungsort sort --count access.log.gz | tungsort sort -rn --limit 10
  tungsort sort -m -u monday.txt tuesday.txt
  find . -print0 | tungsort sort -z`,
		RunE: func(cmd *cobra.Command, operands []string) error {
			if flags.version { // cobra would print "sort", not the product's name
				_, err := fmt.Fprintln(cmd.OutOrStdout(), "tungsort version", version())
				return err
			}
			if err := checkLocale(); err != nil && namedSort { // and handOver has found no other sort
				return err
			}
			inputs, err := flags.inputs(cmd, operands)
			if err != nil {
				return err
			}
			if err := cmp.Or(flags.resolve(cmd), flags.validate(cmd, inputs)); err != nil {
				return err
			}
			err = runSort(cmd, &flags, inputs)
			if errors.Is(err, scratch.ErrDiskFull) {
				return fmt.Errorf("%w; name another directory with -T, or compress with --codec", err)
			}
			if errors.Is(err, compressed.ErrFormat) {
				return fmt.Errorf("%w; --no-auto-compress reads a file as it is", err)
			}
			return err
		},
	}
	flags.register(cmd)
	return cmd
}
