package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/compressed"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/linesort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/size"
	"github.com/tungsort/tungsort/codec"
)

// Values of --check.
const (
	checkDiagnose = "diagnose-first"
	checkQuiet    = "quiet"
	checkSilent   = "silent"
)

type sortFlags struct {
	namedSort bool // the program was started in place of the system's sort

	order        keys.Options
	ignoreBlanks bool
	sortWords    []string
	randomSource string
	unique       bool
	count        bool
	limit        int64
	header       int64
	zero         bool
	records      recordFlags

	check      string
	checkQuiet bool
	merge      bool

	fileList  string
	outputs   []string
	sizes     []string
	tempDirs  tempDirs
	batchSize int
	parallel  int
	codec     codec.Codec
	rawFiles  bool
	progress  bool
	version   bool
	stats     bool
}

func (f *sortFlags) register(cmd *cobra.Command) {
	set := cmd.Flags()
	set.SortFlags = false
	f.registerOrder(cmd)
	set.BoolVarP(&f.unique, "unique", "u", false, "keep only the first of lines with equal keys")
	set.BoolVar(&f.count, "count", false, "as -u, with each line after its count, as from uniq -c")
	set.Var(decimal[int64]{&f.limit}, "limit", "write only the first `N` lines below the header")
	set.Var(decimal[int64]{&f.header}, "header", "keep the first `N` lines of the input on top")
	set.BoolVarP(&f.zero, "zero-terminated", "z", false, "lines end with NUL, not newline")
	f.records.register(cmd, &f.order)

	set.StringVarP(&f.check, "check", "c", "", "only check the order; `MODE` quiet or silent is -C")
	set.Lookup("check").NoOptDefVal = checkDiagnose
	set.BoolVarP(&f.checkQuiet, "check-quiet", "C", false, "check, without naming the first line out of order")
	set.BoolVarP(&f.merge, "merge", "m", false, "merge inputs that are already sorted")

	set.StringVar(&f.fileList, "files0-from", "", "read the inputs' names, each ended by NUL, from `FILE`")
	set.VarP(repeated{&f.outputs}, "output", "o", "write to `FILE`, which may be an input")
	set.BoolVar(&f.rawFiles, "no-auto-compress", f.namedSort, "read and write .gz, .zst and .bz2 files as they are")
	set.VarP(repeated{&f.sizes}, "buffer-size", "S", fmt.Sprintf("use `SIZE` of memory, such as 512M or 10%% (default %d%%)", defaultBudgetPercent))
	addTempDirFlag(cmd, &f.tempDirs.paths)
	set.BoolVar(&f.tempDirs.encrypt, "encrypt", false, "encrypt spills, under a key that is never stored")
	addParallelFlag(cmd, &f.parallel, "keep `N` cores busy")
	addCodecFlag(cmd, &f.codec, "compress spills with `CODEC`")
	set.String("compress-program", "", "the same as --codec lz4; `PROG` is not run")
	set.Var(decimal[int]{&f.batchSize}, "batch-size", "accepted; the budget, not `N`, sets a merge's width")
	set.BoolVar(&f.progress, "progress", false, "show progress even for a pipe; =false never shows it")
	set.BoolVar(&f.stats, "stats", false, "print records, runs, passes and memory to standard error")

	// Declared here so that cobra does not give it -h.
	set.Bool("help", false, "print this help")
	set.BoolVar(&f.version, "version", false, "print the version")
	set.Bool("debug", false, "") // only to be refused by name
	cobra.CheckErr(set.MarkHidden("debug"))
}

func (f *sortFlags) checking() bool { return f.check != "" || f.checkQuiet }

// inputs returns the files to read: the operands, or those of --files0-from.
func (f *sortFlags) inputs(cmd *cobra.Command, operands []string) ([]string, error) {
	switch listed := cmd.Flags().Changed("files0-from"); {
	case listed && len(operands) > 0:
		return nil, fmt.Errorf("--files0-from names the inputs, so %q cannot be one too", operands[0])
	case listed:
		names, err := readFileNames(f.fileList, cmd.InOrStdin())
		if err != nil {
			return nil, fmt.Errorf("--files0-from: %w", err)
		}
		return names, nil
	case len(operands) == 0:
		return []string{"-"}, nil
	}
	return operands, nil
}

// resolve spells out --check, and lets --compress-program choose a codec.
func (f *sortFlags) resolve(cmd *cobra.Command) (err error) {
	set := cmd.Flags()
	if set.Changed("compress-program") && !set.Changed("codec") {
		f.codec = codec.LZ4
	}
	if set.Changed("check") {
		f.check, err = completeValue("check", f.check, []string{checkDiagnose, checkQuiet, checkSilent})
	}
	return err
}

// validate rejects flags that are unsupported, or that contradict each other.
func (f *sortFlags) validate(cmd *cobra.Command, inputs []string) error {
	set := cmd.Flags()
	switch outputs := slices.Compact(slices.Clone(f.outputs)); {
	case set.Changed("debug"):
		return errors.New("GNU sort's option --debug is not supported")
	case set.Changed("batch-size") && f.batchSize < 2:
		return fmt.Errorf("--batch-size is %d; it must be at least 2", f.batchSize)
	case set.Changed("random-source") && f.randomSource == "":
		return errors.New("--random-source names no file")
	case f.check == checkDiagnose && f.checkQuiet:
		return errors.New("-c and -C cannot be used together")
	case f.checking() && len(outputs) > 0:
		return errors.New("-c and -C write no output, so -o cannot be used with them")
	case f.checking() && len(inputs) > 1:
		return fmt.Errorf("-c and -C check one input, and %q is a second", inputs[1])
	case len(outputs) > 1:
		return fmt.Errorf("-o names both %q and %q", outputs[0], outputs[1])
	case slices.Contains(outputs, ""):
		return errors.New("-o names no file")
	case slices.Contains(f.tempDirs.paths, ""):
		return errors.New("-T names no directory")
	case f.checking() && (f.count || set.Changed("limit")):
		return errors.New("-c and -C write no output, so --count and --limit cannot be used with them")
	case f.outputFormat() == compressed.Bzip2:
		return fmt.Errorf("-o names %q, but bzip2 can only be read; name a .gz or .zst file, or give --no-auto-compress", outputs[0])
	case f.limit < 0:
		return fmt.Errorf("--limit is %d; it cannot be negative", f.limit)
	case f.header < 0:
		return fmt.Errorf("--header is %d; it cannot be negative", f.header)
	}
	return checkParallel(f.parallel)
}

// outputFormat returns how the file of -o is compressed.
func (f *sortFlags) outputFormat() compressed.Format {
	if f.rawFiles || len(f.outputs) == 0 {
		return compressed.None
	}
	return compressed.Of(f.outputs[0])
}

// jobOptions returns the options that follow from the flags alone.
func (f *sortFlags) jobOptions(cmd *cobra.Command) (linesort.Options, error) {
	opts := linesort.Options{
		Terminator: '\n', Stable: f.stable(), Unique: f.unique && !f.count, Count: f.count, Header: f.header,
		Decompress: !f.rawFiles, Compress: f.outputFormat(), Workers: f.parallel, Codec: f.codec,
	}
	if cmd.Flags().Changed("limit") {
		opts.Limit = &f.limit
	}
	if f.zero {
		opts.Terminator = 0
	}
	var err error
	if opts.Order, err = f.newOrder(); err != nil {
		return opts, err
	}
	opts.Budget, err = f.largestSize()
	return opts, err
}

// largestSize returns the largest -S, as GNU sort takes it.
func (f *sortFlags) largestSize() (int64, error) {
	var budget int64
	for _, s := range f.sizes {
		n, err := size.Parse(s)
		if err != nil {
			return 0, fmt.Errorf("-S: %w", err)
		}
		budget = max(budget, n)
	}
	return budget, nil
}
