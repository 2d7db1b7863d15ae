package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
)

func TestASmallRun(t *testing.T) {
	c := config{rows: 20_000, rounds: 1, workers: 2, smallMiB: 1, jobs: "sort,top", key: "l_shipdate"}
	// The run leaves out the peers that are missing.
	if _, err := exec.LookPath("duckdb"); err == nil {
		c.duckdb, c.jobs = "duckdb", "sort,top,parquet"
	}
	if exec.CommandContext(t.Context(), "python3", "-c", "import polars").Run() == nil {
		c.python = "python3"
	}
	var out strings.Builder
	require.NoError(t, run(t.Context(), c, &out))
	require.Contains(t, out.String(), "| arrowsort, at 1 MiB |")
	require.Contains(t, out.String(), "| arrowsort, top 100 |")
	require.Equal(t, c.duckdb != "", strings.Contains(out.String(), "| DuckDB v"))
	require.Equal(t, c.duckdb != "", strings.Contains(out.String(), "| sortparquet"))
	require.Equal(t, c.python != "", strings.Contains(out.String(), "| Polars "))
}

func TestTheCheckCanFail(t *testing.T) {
	table := generate(1000)
	b := &bench{config: config{key: "l_shipdate"}, table: table}
	input, changed := summary{key: shipDate}, summary{key: shipDate}
	input.add(table[0])
	require.ErrorContains(t, input.check(&input), "out of order")
	require.ErrorContains(t, changed.check(&input), "0 came out")
	require.NoError(t, b.sortTable(t.Context(), tungsort.Options{}, func(batch arrow.RecordBatch) {
		swapped, err := batch.SetColumn(tax, batch.Column(discount))
		require.NoError(t, err)
		changed.add(swapped)
	}))
	require.ErrorContains(t, changed.check(&input), "changed")
}
