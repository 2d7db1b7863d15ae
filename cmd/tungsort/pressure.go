package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/output"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/pressure"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/size"
)

type pressureFlags struct {
	cell    pressure.Cell // what all cells share
	size    string
	budgets []string
	sorters []string
	json    bool
	svg     string

	crowd        bool
	crowdRate    int
	crowdSize    string
	scratchSpeed string
}

func newPressureCommand() *cobra.Command {
	f := pressureFlags{crowdRate: 200}
	cmd := &cobra.Command{
		Use:   "pressure",
		Short: "Measure the sorter on this machine as its budget shrinks",
		Long: `Sort generated records at each budget, with each number of sorters sharing the
budget and the data, and check every output. Each combination runs in a process
of its own, so its peak resident memory is its own. The time includes making and
checking the records. Sizes are spelled as for 'tungsort sort -S'.

With --crowd, small queries arrive beside the sorters, on the same budget, and
their latency, waits and refusals are reported too.`,
		Example: `  tungsort pressure
  tungsort pressure --size 2G --budgets 8M,64M,1G --sorters 1,8 --keys prefix
  tungsort pressure --crowd --scratch-speed 100M
  tungsort pressure --json --svg pressure.svg`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runPressure(cmd, &f) },
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringVar(&f.size, "size", "256M", "sort `SIZE` of records in all")
	set.StringSliceVar(&f.budgets, "budgets", []string{"2M", "8M", "32M", "128M", "512M"}, "the `SIZES` of budget to try")
	set.StringSliceVar(&f.sorters, "sorters", []string{"1", "4"}, "the `COUNTS` of concurrent sorters to try")
	set.StringVar(&f.cell.Keys, "keys", "random", "the keys' `SHAPE`: "+strings.Join(pressure.Shapes(), ", "))
	addTempDirFlag(cmd, &f.cell.TempDirs)
	addParallelFlag(cmd, &f.cell.Workers, "share `N` cores among the sorters, at least one each")
	addCodecFlag(cmd, &f.cell.Codec, "compress spills with `CODEC`")
	set.Var(decimal[int]{&f.cell.Cap}, "cap", "cap the sorters together at `PERCENT` of the budget")
	set.StringVar(&f.scratchSpeed, "scratch-speed", "", "hold scratch space to `SIZE` a second, reads and writes together")
	set.BoolVar(&f.crowd, "crowd", false, "let small queries arrive while the sorters run")
	set.Var(decimal[int]{&f.crowdRate}, "crowd-rate", "`N` small queries a second; implies --crowd")
	set.StringVar(&f.crowdSize, "crowd-size", "96K", "`SIZE` of records in a small query; implies --crowd")
	set.BoolVar(&f.json, "json", false, "print JSON, not a table")
	set.StringVar(&f.svg, "svg", "", "also plot the results in `FILE`")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("keys", cobra.FixedCompletions(pressure.Shapes(), cobra.ShellCompDirectiveNoFileComp)))
	cmd.AddCommand(newPressureCellCommand())
	return cmd
}

// cells returns the sweep, by sorters and then by budget.
func (f *pressureFlags) cells() ([]pressure.Cell, error) {
	cell := f.cell
	var err error
	if cell.Bytes, err = size.Parse(f.size); err != nil {
		return nil, fmt.Errorf("--size: %w", err)
	}
	if f.scratchSpeed != "" {
		if cell.ScratchSpeed, err = size.Parse(f.scratchSpeed); err != nil {
			return nil, fmt.Errorf("--scratch-speed: %w", err)
		}
	}
	if f.crowd {
		cell.Crowd = &pressure.Crowd{Rate: f.crowdRate}
		if cell.Crowd.Bytes, err = size.Parse(f.crowdSize); err != nil {
			return nil, fmt.Errorf("--crowd-size: %w", err)
		}
	}
	budgets := make([]int64, len(f.budgets))
	for i, s := range f.budgets {
		if budgets[i], err = size.Parse(s); err != nil {
			return nil, fmt.Errorf("--budgets: %w", err)
		}
	}
	slices.Sort(budgets)
	sorters := make([]int, len(f.sorters))
	for i, s := range f.sorters {
		if err := (decimal[int]{&sorters[i]}).Set(s); err != nil {
			return nil, fmt.Errorf("--sorters has %q: %w", s, err)
		}
	}
	slices.Sort(sorters)
	var cells []pressure.Cell
	for _, cell.Sorters = range slices.Compact(sorters) {
		for _, cell.Budget = range budgets {
			if err := cell.Validate(); err != nil {
				return nil, err
			}
			cells = append(cells, cell)
		}
	}
	if len(cells) == 0 {
		return nil, errors.New("--budgets names no budget, or --sorters no count")
	}
	return cells, checkParallel(cell.Workers)
}

func runPressure(cmd *cobra.Command, f *pressureFlags) (err error) {
	f.crowd = f.crowd || cmd.Flags().Changed("crowd-rate") || cmd.Flags().Changed("crowd-size")
	cells, err := f.cells()
	if err != nil {
		return err
	}
	var plot output.File
	if f.svg != "" { // before the sweep, so that a bad name costs no time
		if plot, _, err = output.Open(f.svg); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, plot.Close()) }()
	}
	warnIfInMemory(cmd.ErrOrStderr(), f.cell.TempDirs)

	out, table := cmd.OutOrStdout(), cmd.OutOrStdout()
	if f.json {
		table = io.Discard
	}
	if err := pressure.WriteHeading(table, cells[0]); err != nil {
		return err
	}
	results := make([]pressure.Result, len(cells))
	for i, cell := range cells {
		if results[i], err = runCellProcess(cmd.Context(), cell); err != nil {
			return fmt.Errorf("budget %s, sorters %d: %w", size.Format(cell.Budget), cell.Sorters, err)
		}
		if err := pressure.WriteRow(table, results[i]); err != nil {
			return err
		}
	}
	if err := pressure.WriteCrowd(table, results); err != nil {
		return err
	}
	if f.json {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(results); err != nil {
			return err
		}
	}
	if plot == nil {
		return nil
	}
	if err := pressure.WriteSVG(plot, results); err != nil {
		return err
	}
	return plot.Commit()
}

// runCellProcess runs one cell in a new process of this command.
func runCellProcess(ctx context.Context, cell pressure.Cell) (result pressure.Result, err error) {
	self, err := os.Executable()
	if err != nil {
		return result, err
	}
	request, err := json.Marshal(cell)
	if err != nil {
		return result, err
	}
	var stderr strings.Builder
	child := exec.CommandContext(ctx, self, "pressure", "cell")
	child.Stdin, child.Stderr = bytes.NewReader(request), &stderr
	response, err := child.Output()
	if message := strings.TrimSpace(strings.TrimPrefix(stderr.String(), messagePrefix)); err != nil && message != "" {
		return result, fmt.Errorf("%s (%w)", message, err)
	} else if err != nil {
		return result, err
	}
	err = json.Unmarshal(response, &result)
	return result, err
}

// newPressureCellCommand is the other end of runCellProcess.
func newPressureCellCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "cell",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var cell pressure.Cell
			if err := json.NewDecoder(cmd.InOrStdin()).Decode(&cell); err != nil {
				return err
			}
			result, err := cell.Run(cmd.Context())
			if err != nil {
				return err
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
		},
	}
}
