package main

import (
	"bufio"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/spillwriter"
)

func newInspectSpillCommand() *cobra.Command {
	c := codec.LZ4 // Spark's default
	cmd := &cobra.Command{
		Use:   "spill FILE",
		Short: "Print the records of a sorter's spill file",
		Long: `Print a line for each record of a spill file of Spark's UnsafeExternalSorter:
the key prefix in hex, the payload's length, and the payload in hex ("-" if it is
empty), separated by tabs. The file does not name its codec, so --codec must.`,
		Example: "  tungsort inspect spill temp_local_1f0c --codec zstd",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			err = printSpill(out, file, c)
			if errors.Is(err, codec.ErrCorrupt) {
				err = fmt.Errorf("%s, read with --codec %s: %w", args[0], c, err)
			}
			return cmp.Or(err, out.Flush(), file.Close())
		},
	}
	addCodecFlag(cmd, &c, "the `CODEC` that the file was written with")
	return cmd
}

func printSpill(out io.Writer, file io.Reader, c codec.Codec) error {
	r, err := spillwriter.NewReader(file, c)
	if err != nil {
		return err
	}
	var line []byte
	for err == nil && r.Next() {
		line = fmt.Appendf(line[:0], "%016x\t%d\t", r.Prefix(), len(r.Payload()))
		line = append(appendHexCell(line, r.Payload()), '\n')
		_, err = out.Write(line)
	}
	return cmp.Or(err, r.Err(), r.Close())
}

// appendHexCell appends b in hex, or "-" if it is empty.
func appendHexCell(dst, b []byte) []byte {
	if len(b) == 0 {
		return append(dst, '-')
	}
	return hex.AppendEncode(dst, b)
}
