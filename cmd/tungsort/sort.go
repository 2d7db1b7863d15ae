package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/linesort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/output"
)

func runSort(cmd *cobra.Command, flags *sortFlags, inputs []string) (err error) {
	opts, err := flags.jobOptions(cmd)
	if err != nil {
		return err
	}
	stderr := cmd.ErrOrStderr()
	opts.Inputs, opts.Stdin = inputs, cmd.InOrStdin()
	opts.Warn = func(message string) { fmt.Fprintf(stderr, "%swarning: %s\n", messagePrefix, message) }
	if err := flags.records.apply(cmd, &flags.order, &opts); err != nil {
		return err
	}
	total, err := totalSize(inputs, opts.Stdin)
	if err != nil {
		return err
	}
	if len(flags.sizes) == 0 {
		if err := flags.setDefaultBudget(&opts, total); err != nil {
			return err
		}
	}
	var bar *progress
	if flags.showsProgress(cmd, isTerminal(stderr), total) {
		bar = newProgress(stderr, total)
		defer bar.clear()
		opts.Progress, stderr = bar.input(), bar.above(stderr)
	}
	if opts.Scratch, err = newScratch(flags.tempDirs, stderr); err != nil {
		return err
	}
	job, err := linesort.New(cmd.Context(), opts)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, job.Close()) }()

	if flags.checking() {
		err = check(cmd.Context(), job, flags, stderr)
	} else {
		err = write(cmd.Context(), job, flags, cmd.OutOrStdout(), bar)
	}
	if err == nil && flags.stats {
		s := job.Stats()
		fmt.Fprintf(stderr, "records: %d\nruns: %d\nmerge passes: %d\nbytes spilled: %d\npeak memory: %d\nbudget: %d\n",
			s.Records, s.Runs, s.MergePasses, s.BytesSpilled, s.PeakMemory, s.Budget)
	}
	return err
}

func check(ctx context.Context, job *linesort.Job, flags *sortFlags, report io.Writer) error {
	if flags.check != checkDiagnose {
		report = io.Discard
	}
	sorted, err := job.Check(ctx, report, messagePrefix)
	if err == nil && !sorted {
		return errDisorder
	}
	return err
}

// write sorts or merges to the file of -o, or else to out. The bar may be nil.
func write(ctx context.Context, job *linesort.Job, flags *sortFlags, out io.Writer, bar *progress) (err error) {
	var file output.File
	var inPlace bool
	if len(flags.outputs) > 0 {
		if file, inPlace, err = output.Open(flags.outputs[0]); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, file.Close()) }()
		out = file
	}
	if bar != nil {
		out = bar.output(out, flags.merge)
		defer bar.clear()
	}
	if flags.merge {
		err = job.Merge(ctx, out, inPlace)
	} else {
		err = job.Sort(ctx, out)
	}
	if err != nil || file == nil {
		return err
	}
	return file.Commit()
}

// showsProgress reports whether to draw a bar for an input of a size. Unasked, it draws none
// over what another program may be writing to the terminal: one that feeds a pipe, or a script
// that thinks that it runs the system's sort.
func (f *sortFlags) showsProgress(cmd *cobra.Command, terminal bool, total int64) bool {
	if cmd.Flags().Changed("progress") {
		return f.progress
	}
	return terminal && total >= 0 && !f.namedSort && !f.checking()
}

// totalSize returns the size of the inputs, or -1 if one is no regular file. It
// finds a misspelt name before any work is done.
func totalSize(inputs []string, stdin io.Reader) (int64, error) {
	total, known := int64(0), true
	for _, name := range inputs {
		var info os.FileInfo
		if name != "-" {
			var err error
			if info, err = os.Stat(name); err != nil {
				return 0, fmt.Errorf("cannot read %s: %w", name, errors.Unwrap(err))
			}
		} else if file, ok := stdin.(*os.File); ok {
			info, _ = file.Stat() // a failure shows when it is read
		}
		if info == nil || !info.Mode().IsRegular() {
			known = false
		} else {
			total += info.Size()
		}
	}
	if !known {
		return -1, nil
	}
	return total, nil
}
