package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/csv"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/linesort"
)

// recordFlags say how the input divides into a header and records.
type recordFlags struct {
	headerPrefix  string
	headerPerFile bool
	csv           bool
	table         csv.Options
}

// csvOnlyFlags mean nothing without --csv.
var csvOnlyFlags = []string{"no-quotes", "null", "decimal-comma", "time-format"}

// longestPrefix is far below the block that a prefix is looked for in.
const longestPrefix = 1000

func (f *recordFlags) register(cmd *cobra.Command, order *keys.Options) {
	set := cmd.Flags()
	set.StringVar(&f.headerPrefix, "header-prefix", "", "keep on top the leading lines that start with `TEXT`")
	set.BoolVar(&f.headerPerFile, "header-per-file", false, "every input has a header; keep the first")
	set.BoolVar(&f.csv, "csv", false, "sort CSV records, under a header of one row")
	set.Func("by", "sort CSV by the column `NAME[:MODIFIERS]`", func(spec string) error {
		f.table.Named = append(f.table.Named, csv.NamedKey{Spec: spec, After: len(order.Keys)})
		return nil
	})
	set.BoolVar(&f.table.NoQuotes, "no-quotes", false, "in CSV, a quote is text")
	set.Var(repeated{&f.table.Nulls}, "null", "in CSV, a field of `TEXT` counts as empty; repeatable")
	set.BoolVar(&f.table.DecimalComma, "decimal-comma", false, "in CSV, numbers are written as 1.234,5")
	set.StringVar(&f.table.TimeFormat, "time-format", "", "in CSV, the modifier t reads `FORMAT`, such as %d/%m/%Y")
}

// apply completes options that have all else that the flags say.
func (f *recordFlags) apply(cmd *cobra.Command, order *keys.Options, opts *linesort.Options) (err error) {
	given := cmd.Flags().Changed
	opts.HeaderPrefix, opts.HeaderPerFile = f.headerPrefix, f.headerPerFile || f.csv || f.headerPrefix != ""
	if !given("header") && (f.csv || f.headerPerFile && f.headerPrefix == "") {
		opts.Header = 1
	}
	switch csvOnly := slices.IndexFunc(csvOnlyFlags, given); {
	case given("header-prefix") && f.headerPrefix == "":
		return errors.New("--header-prefix is empty, which would make every line the header")
	case len(f.headerPrefix) > longestPrefix || strings.IndexByte(f.headerPrefix, opts.Terminator) >= 0:
		return fmt.Errorf("--header-prefix must be part of one line, of at most %d bytes", longestPrefix)
	case !f.csv && len(f.table.Named) > 0:
		return errors.New("--by names a column of a CSV file, so it needs --csv")
	case !f.csv && csvOnly >= 0:
		return fmt.Errorf("--%s says how a CSV file is written, so it needs --csv", csvOnlyFlags[csvOnly])
	case !f.csv:
		return nil
	case opts.Terminator != '\n':
		return errors.New("--csv records end with LF or CRLF, so -z cannot be used with it")
	case opts.Header == 0 && len(f.table.Named) > 0:
		return errors.New("--by needs a header to find a name in; with --header 0, number the column with -k")
	case given("time-format") && !strings.Contains(f.table.TimeFormat, "%"):
		return fmt.Errorf("--time-format is %q; write it as for strftime, as in %%d/%%m/%%Y", f.table.TimeFormat)
	}
	table := f.table
	table.Order, table.Stable, table.Reverse, table.Warn = opts.Order, opts.Stable, order.Global.Reverse, opts.Warn
	table.Separator, table.SeparatorGiven = ',', len(order.Separators) > 0
	table.HeaderGiven, table.QuotesGiven, table.DecimalGiven = given("header"), given("no-quotes"), given("decimal-comma")
	if table.SeparatorGiven { // the order has checked that it names one byte
		if table.Separator = order.Separators[0][0]; order.Separators[0] == `\0` {
			table.Separator = 0
		}
	}
	opts.CSV, err = csv.New(table)
	return err
}
