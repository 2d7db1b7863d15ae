package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort"
	"github.com/tungsort/tungsort/internal/testutil"
)

const budget = 1 << 20

// sortBeyondBudget sorts in.parquet, which is larger than the budget, into out.parquet.
func sortBeyondBudget(t *testing.T, keys ...arrowsort.Key) {
	info, err := os.Stat("in.parquet")
	require.NoError(t, err)
	require.Greater(t, info.Size(), int64(budget))
	space := testutil.NewSpace(t, nil)
	require.NoError(t, sortFile(t.Context(), "in.parquet", "out.parquet", keys, tungsort.Options{MemoryLimit: budget, Scratch: space}))
	require.NotEmpty(t, space.Files())
	files, err := filepath.Glob("*")
	require.NoError(t, err)
	require.Equal(t, []string{"in.parquet", "out.parquet"}, files)
}

func TestAFileLargerThanTheBudget(t *testing.T) {
	t.Chdir(t.TempDir())
	const rows = 30_000
	digest := func(n int64) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, n))) }
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "digest", Type: arrow.BinaryTypes.String}}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range int64(rows) {
		b.Field(0).(*array.Int64Builder).Append(i * 7919 % rows)
		b.Field(1).(*array.StringBuilder).Append(digest(i * 7919 % rows))
	}
	in, err := array.NewRecordReader(schema, []arrow.RecordBatch{b.NewRecordBatch()})
	require.NoError(t, err)
	require.NoError(t, writeFile("in.parquet", in))

	sortBeyondBudget(t, arrowsort.Key{Column: "n"})

	f, err := os.Open("out.parquet")
	require.NoError(t, err)
	table, err := pqarrow.ReadTable(t.Context(), f, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	require.NoError(t, f.Close())
	next := int64(0)
	for out := array.NewTableReader(table, 0); out.Next(); {
		for i, n := range out.RecordBatch().Column(0).(*array.Int64).Int64Values() {
			require.Equal(t, next, n)
			require.Equal(t, digest(n), out.RecordBatch().Column(1).(*array.String).Value(i))
			next++
		}
	}
	require.EqualValues(t, rows, next)
}

func TestReadsAndRowGroupsAreBoundedInBytes(t *testing.T) {
	t.Chdir(t.TempDir())
	// Few distinct values make the file small, so its metadata understates the rows.
	const rows, width = 4000, 10_000
	schema := arrow.NewSchema([]arrow.Field{{Name: "blob", Type: arrow.BinaryTypes.String, Nullable: true}}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range rows / 40 {
		b.Field(0).(*array.StringBuilder).Append(fmt.Sprintf("%*d", width, i%3))
	}
	in, err := array.NewRecordReader(schema, slices.Repeat([]arrow.RecordBatch{b.NewRecordBatch()}, 40))
	require.NoError(t, err)
	require.NoError(t, writeFile("in.parquet", in))

	input, err := openFile("in.parquet")
	require.NoError(t, err)
	require.Equal(t, 1+rows*width/rowGroupBytes, input.NumRowGroups())
	batches, err := readFile(t.Context(), input)
	require.NoError(t, err)
	var sizes []int64
	for batches.Next() {
		sizes = append(sizes, batches.RecordBatch().NumRows()*width)
	}
	batches.Release()
	require.NoError(t, errors.Join(batches.Err(), input.Close()))
	require.InEpsilon(t, readBytes, slices.Max(sizes), 0.1)
}

func TestAFlatTableKeepsItsTypesAndNulls(t *testing.T) {
	t.Chdir(t.TempDir())
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: extensions.NewUUIDType()},
		{Name: "price", Type: &arrow.Decimal128Type{Precision: 15, Scale: 2}, Nullable: true},
		{Name: "seen", Type: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Europe/Paris"}, Nullable: true},
		{Name: "colour", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}, Nullable: true},
	}, nil)
	rows := []string{
		`{"id":"10000000-0000-4000-8000-000000000000","price":"-1.25","seen":null,"colour":"red"}`,
		`{"id":"90000000-0000-4000-8000-000000000000","price":null,"seen":"2020-01-01T00:00:00Z","colour":null}`,
	}
	for n := range len(rows) + 1 { // An empty table too.
		batchOf := func(rows []string) arrow.RecordBatch {
			batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+strings.Join(rows, ",")+"]"))
			require.NoError(t, err)
			return batch
		}
		reversed := slices.Clone(rows[:n])
		slices.Reverse(reversed)
		in, err := array.NewRecordReader(schema, []arrow.RecordBatch{batchOf(reversed)}[:min(n, 1)])
		require.NoError(t, err)
		require.NoError(t, writeFile("in.parquet", in))
		require.NoError(t, sortFile(t.Context(), "in.parquet", "out.parquet", []arrowsort.Key{{Column: "id"}}, tungsort.Options{}))

		f, err := os.Open("out.parquet")
		require.NoError(t, err)
		table, err := pqarrow.ReadTable(t.Context(), f, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		require.NoError(t, errors.Join(err, f.Close()))
		require.EqualValues(t, n, table.NumRows())
		for i, want := range batchOf(rows[:n]).Columns() {
			require.True(t, array.ChunkedEqual(arrow.NewChunked(want.DataType(), []arrow.Array{want}), table.Column(i).Data()), "%s", schema.Field(i))
		}
	}
}

func TestTheOutputEqualsDuckDBsOrderBy(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not on PATH")
	}
	t.Chdir(t.TempDir())
	duckdb := func(sql string) []string {
		out, err := exec.CommandContext(t.Context(), "duckdb", "-init", os.DevNull, "-csv", "-c", sql).Output()
		require.NoError(t, err, sql)
		return strings.Split(string(out), "\n")
	}
	const rows = 30_000
	duckdb(fmt.Sprintf(`COPY (SELECT
		i AS id,
		CASE WHEN i %% 11 > 0 THEN DATE '1969-12-29' + (hash(i) %% 7)::INT END AS day,
		['nan', 'inf', '-inf', '-0.0', '0.0', '1.5', '-2.5', NULL][1 + (hash(i, 1) %% 8)::INT]::DOUBLE AS score,
		['', 'a', 'ab', 'B', 'é', NULL][1 + (hash(i, 2) %% 6)::INT] AS name,
		((hash(i, 3) %% 5)::INT - 2)::DECIMAL(38, 2) * 12345678901234567890123 AS amount,
		TIMESTAMP '2020-01-01' + to_seconds(i) AS seen,
		i %% 3 = 0 AS flag,
		CASE WHEN i %% 5 > 0 THEN [{'n': x, 'text': x::TEXT} FOR x IN range(i %% 4)] END AS items,
		MAP {'k': nullif(i %% 3, 0)} AS tags,
		sha256(i::TEXT) AS digest
		FROM range(%d) t(i)) TO 'in.parquet' (ROW_GROUP_SIZE 10000)`, rows))

	sortBeyondBudget(t, arrowsort.Key{Column: "day", Descending: true}, arrowsort.Key{Column: "score", NullsLast: true},
		arrowsort.Key{Column: "name", Descending: true, NullsLast: true}, arrowsort.Key{Column: "amount"})

	// DuckDB's sort is not stable, so the row's place in the input is its last key. It
	// also rewrites a key of -0 as 0, so it is given an expression.
	want := duckdb(`FROM 'in.parquet' ORDER BY day DESC NULLS FIRST, score * 1 NULLS LAST, name DESC NULLS LAST, amount NULLS FIRST, id`)
	got := duckdb(`FROM 'out.parquet'`)
	require.Len(t, want, 1+rows+1)
	require.Equal(t, len(want), len(got))
	for i := range want {
		require.Equal(t, want[i], got[i], "line %d", i)
	}
}
