package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
)

// duckDB returns the arguments that run statements and dot commands in turn, with the trial's threads.
func duckDB(t job.Trial, statements ...string) []string {
	argv := []string{"duckdb", "-init", os.DevNull, "-batch", "-bail", "-list", "-noheader",
		"-c", fmt.Sprintf("SET threads = %d; SET temp_directory = %s", t.Workers, sqlString(t.TempDir))}
	for _, statement := range statements {
		argv = append(argv, "-c", statement)
	}
	return argv
}

func sqlString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// A csvLayout tells DuckDB how to read, order and write one shape of lines.
type csvLayout struct{ dialect, columns, order string }

const unquoted = ", quote '', escape '', header false"

var (
	wholeLines = csvLayout{"delim '\x01'" + unquoted, "line: 'VARCHAR'", "line NULLS FIRST"} // an empty line is read as NULL
	csvLayouts = map[data.Keys]csvLayout{
		data.URLCounts: {"delim '\t'" + unquoted, "url: 'VARCHAR', n: 'INTEGER'", "n, url"},
		data.Decimals:  {"delim '\t'" + unquoted, "n: 'BIGINT'", "n"},
		data.Customers: {
			`delim ',', quote '"', escape '"', header true`,
			"id: 'INTEGER', name: 'VARCHAR', city: 'VARCHAR', amount: 'DECIMAL(9, 2)', note: 'VARCHAR'", "name",
		},
	}
)

// duckDBLines sorts lines as a CSV file. A budget of 0 leaves DuckDB its own limit.
func duckDBLines(t job.Trial) []string {
	layout := cmp.Or(csvLayouts[t.Data.Keys], wholeLines)
	reading := strings.NewReplacer("delim ", "delim = ", "quote ", "quote = ", "escape ", "escape = ", "header ", "header = ").Replace(layout.dialect)
	reading += fmt.Sprintf(", auto_detect = false, columns = {%s}", layout.columns)
	var limit string
	if t.Budget > 0 {
		// The reader's usual buffers would use up a small budget by themselves.
		limit = fmt.Sprintf("SET memory_limit = '%dMiB';", t.Budget/mib)
		reading += fmt.Sprintf(", buffer_size = %d", min(max(t.Budget/32, 2*mib), 32*mib))
	}
	return duckDB(t, fmt.Sprintf("%sCOPY (FROM read_csv(%s, %s) ORDER BY %s) TO %s (FORMAT csv, %s)",
		limit, sqlString(t.Input), reading, layout.order, sqlString(t.Output), layout.dialect))
}

// duckDBTable returns a query for a table of the set's shape: a key k, and after it a record's value.
func duckDBTable(set data.Set) string {
	rows := fmt.Sprintf("(SELECT i, hash(i) AS h FROM range(%d) AS r(i))", set.N)
	// These two make BLOBs: a number's 8 bytes, most significant first, and so many zeros.
	word := func(number string) string { return "unhex(lpad(hex(" + number + "), 16, '0'))" }
	zeros := func(count string) string { return `repeat('\x00'::BLOB, (` + count + ")::BIGINT)" }

	key, values := "h", []string{"i"}
	switch keys := set.Keys; {
	case keys == data.Ascending:
		key = "i"
	case keys == data.Descending:
		key = fmt.Sprintf("%d - i", set.N-1)
	case keys == data.Shuffled:
		key, rows = "i", rows+" ORDER BY h"
	case keys.Groups() > 0:
		key = fmt.Sprintf("hash(h %% %d)", keys.Groups())
	case keys == data.Mixed:
		key = word("h") + " || " + zeros("12 + (h >> 8) % 13")
		values = []string{word("i") + " || " + zeros("greatest((h >> 16) % 120, 8) - 8") + " AS v"}
	case keys == data.Index:
		key = fmt.Sprintf("unhex('%x') || encode((h %% 50000)::VARCHAR) || %s", data.IndexStart, word("i"))
	case keys == data.URLs:
		pick := func(names []string, number string) string {
			return fmt.Sprintf("['%s'][1 + (%s %% %d)::BIGINT]", strings.Join(names, "', '"), number, len(names))
		}
		key = fmt.Sprintf("concat('https://', %s, '/', %s, '/', %s, '/', 2015 + (h >> 8) %% 10, '/item-', (h >> 16) %% 10000000, '?ref=', (h >> 48) %% 1000)",
			pick(data.URLHosts[:], "h"), pick(data.URLSections[:], "(h >> 2)"), pick(data.URLTopics[:], "(h >> 4)"))
	}
	switch {
	case !set.Keys.Numeric():
	case set.Size <= 32:
		values = []string{"i", "0::BIGINT AS y", "0::BIGINT AS z"}[:(set.Size-8)/8]
	default:
		values = []string{word("i") + " || " + zeros(fmt.Sprint(set.Size-16)) + " AS v"}
	}
	return fmt.Sprintf("SELECT %s FROM %s", strings.Join(append([]string{key + " AS k"}, values...), ", "), rows)
}

// duckDBEngine makes a table in memory with records of the job's shape, and times one query
// on it, with no memory limit. An aggregate over the result spares DuckDB handing it out.
// First it runs the query untimed under a check of the result, which is its warm-up too.
func duckDBEngine(t job.Trial) []string {
	// Each summary is a list of numbers, which must be equal for the result and for the table.
	const inOrder = "SELECT [count(*), sum(hash(k)), count(*) FILTER (k < before)] FROM (SELECT k, lag(k) OVER () AS before FROM (%s))"
	query, ofResult, ofTable := "FROM t ORDER BY k", inOrder, "SELECT [count(*), sum(hash(k)), 0] FROM t"
	switch {
	case t.Fold:
		query = "SELECT k, sum(i) AS i, sum(y), sum(z) FROM t GROUP BY k"
		ofResult = "SELECT [count(*), sum(k %% 1000 * i)] FROM (%s)"
		ofTable = "SELECT [count(DISTINCT k), sum(k % 1000 * i)] FROM t"
	case t.Limit > 0:
		query += fmt.Sprint(" LIMIT ", t.Limit)
		ofTable = fmt.Sprintf("SELECT [%d, sum(hash(k)), 0] FROM t WHERE k <= (SELECT max(k) FROM (%s))", min(t.Limit, t.Data.N), query)
	}
	check := fmt.Sprintf("SELECT if((%s) = (%s), 'checked', error('wrong output'))", fmt.Sprintf(ofResult, query), ofTable)
	timed := slices.Repeat([]string{fmt.Sprintf("SELECT any_value(COLUMNS(*)) FROM (%s)", query)}, t.Runs())
	return duckDB(t, append([]string{"CREATE TABLE t AS " + duckDBTable(t.Data), check, ".timer on"}, timed...)...)
}
