package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/shuffle"
)

// inspectShuffleLimit has room for the longest row that a map output can hold.
const inspectShuffleLimit = 5 << 30

func newInspectShuffleCommand() *cobra.Command {
	var (
		spec    = shuffle.Spec{Codec: codec.LZ4} // Spark's default
		opts    shuffle.ReaderOptions
		summary bool
	)
	cmd := &cobra.Command{
		Use:   "shuffle DATAFILE",
		Short: "Verify a map output and print its rows",
		Long: `Print a line for each row of a map output: the partition, the row's length, and
the row in hex ("-" if it is empty), separated by tabs. The index and any checksum
file are found beside the data file, and each partition is verified before its
rows are printed. The files do not name their codec, so --codec must.

With --summary, verify the checksums and print each partition's stored bytes and
their skew. That needs no --codec, and works for any serializer's records.`,
		Example: "  tungsort inspect shuffle shuffle_0_3_0.data --codec zstd\n  tungsort inspect shuffle shuffle_0_3_0.data --summary",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out := bufio.NewWriter(cmd.OutOrStdout())
			if summary {
				return cmp.Or(summarizeShuffle(cmd.Context(), out, args[0], opts), out.Flush())
			}
			var line []byte
			err := readShuffle(cmd.Context(), args[0], spec, opts, func(r *shuffle.Reader) error {
				line = fmt.Appendf(line[:0], "%d\t%d\t", r.Partition(), len(r.Value()))
				line = append(appendHexCell(line, r.Value()), '\n')
				_, err := out.Write(line)
				return err
			})
			if errors.Is(err, codec.ErrCorrupt) {
				err = fmt.Errorf("%s, read with --codec %s: %w", args[0], spec.Codec, err)
			}
			return cmp.Or(err, out.Flush())
		},
	}
	addCodecFlag(cmd, &spec.Codec, "the `CODEC` that the file was written with")
	cmd.Flags().BoolVar(&summary, "summary", false, "print the partitions' sizes and their skew, not the rows")
	cmd.Flags().BoolVar(&opts.SkipChecksums, "no-verify", false, "do not verify checksums")
	return cmd
}

func readShuffle(ctx context.Context, path string, spec shuffle.Spec, opts shuffle.ReaderOptions, visit func(*shuffle.Reader) error) (err error) {
	budget, err := memory.NewManager(memory.Options{Limit: inspectShuffleLimit})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, budget.Close()) }()
	r, err := shuffle.ReadFile(ctx, budget.NewTask("inspect"), path, spec, opts)
	if err != nil {
		return err
	}
	for err == nil && r.Next() {
		err = visit(r)
	}
	return cmp.Or(err, r.Err(), r.Close())
}

// summarizeShuffle leaves errors in writing for out to report.
func summarizeShuffle(ctx context.Context, out io.Writer, path string, opts shuffle.ReaderOptions) error {
	status, err := shuffle.StatFile(path)
	if err == nil && !opts.SkipChecksums {
		err = readShuffle(ctx, path, shuffle.Spec{Form: shuffle.Framed}, opts, func(*shuffle.Reader) error { return nil })
	}
	if err != nil {
		return err
	}
	sizes, empty := make([]int64, status.Partitions()), status.Partitions()
	for partition, size := range status.Sizes() {
		sizes[partition] = size
		empty--
	}
	fmt.Fprintln(out, "partition\tbytes")
	for partition, size := range sizes {
		fmt.Fprintf(out, "%d\t%d\n", partition, size)
	}
	largest := slices.Max(sizes)
	fmt.Fprintf(out, "\n%d bytes in %d partitions, of which %d are empty\n", status.Total(), len(sizes), empty)
	if largest > 0 {
		mean := float64(status.Total()) / float64(len(sizes))
		fmt.Fprintf(out, "skew %.2f: partition %d has %d bytes, and the mean is %.1f\n",
			float64(largest)/mean, slices.Index(sizes, largest), largest, mean)
	}
	return nil
}
