package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	library "github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/extsorter"
)

// inspectSavedLimit has room for the widest record that a saved result can hold.
const inspectSavedLimit = 4 << 30

func newInspectSavedCommand() *cobra.Command {
	var summary bool
	cmd := &cobra.Command{
		Use:   "saved FILE",
		Short: "Verify a saved result and print its records",
		Long: `Print a line for each record of a file that Result.WriteTo saved: the key and the
value in hex ("-" if empty), separated by a tab. Each part of the file is verified
before its records are printed.

With --summary, verify the whole file and print its order, codec and size.`,
		Example: "  tungsort inspect saved part-0.sorted --summary",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			if err = printSaved(cmd.Context(), out, file, summary); err != nil {
				err = fmt.Errorf("%s: %w", args[0], err)
			}
			return cmp.Or(err, out.Flush(), file.Close())
		},
	}
	cmd.Flags().BoolVar(&summary, "summary", false, "print what the file says of itself, not the records")
	return cmd
}

func printSaved(ctx context.Context, out io.Writer, file *os.File, summary bool) (err error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	section := io.NewSectionReader(file, 0, size)
	saved, err := extsorter.ReadHeader(section)
	if err != nil {
		return err
	}
	// One result is read in the order that it was saved in, so any function can stand in for its own.
	opts := library.Options{MemoryLimit: inspectSavedLimit, Descending: saved.Descending}
	if saved.Compare {
		opts.Compare = func(_, _ []byte) int { return 0 }
	}
	if saved.Prefix {
		opts.Prefix = func([]byte) uint64 { return 0 }
	}
	result, err := library.Open(ctx, opts, section)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, result.Close()) }()
	it, err := result.Read(library.Range{})
	var line []byte
	var records, bytes int
	for err == nil && it.Next() {
		if records, bytes = records+1, bytes+len(it.Key())+len(it.Value()); !summary {
			line = append(appendHexCell(line[:0], it.Key()), '\t')
			line = append(appendHexCell(line, it.Value()), '\n')
			_, err = out.Write(line)
		}
	}
	if err == nil {
		err = it.Err()
	}
	if err == nil && summary {
		_, err = fmt.Fprintf(out, "order\t%v\ncodec\t%v\nrecords\t%d\nbytes of keys and values\t%d\nbytes stored\t%d\n",
			saved.Order(), saved.Codec, records, bytes, size)
	}
	return err
}
