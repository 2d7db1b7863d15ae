package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"
)

// timedQuery sorts every column, and spends next to nothing on the output. It takes a key and a LIMIT.
const timedQuery = "SELECT any_value(COLUMNS(*)) FROM (FROM lineitem ORDER BY %s %s);\n"

// sequenceQuery gives a summary's sequence. DuckDB's sort is not stable without rowid.
const sequenceQuery = `SELECT sum(rank::HUGEINT * (8 * l_orderkey + l_linenumber)) %% (1::HUGEINT << 64)
FROM (SELECT row_number() OVER (ORDER BY %s, rowid) AS rank, l_orderkey, l_linenumber FROM lineitem) WHERE rank <= %d;`

var timerLine = regexp.MustCompile(`Run Time \(s\): real ([0-9.]+)`)

func (b *bench) duckDBCommand(ctx context.Context) *exec.Cmd {
	return exec.CommandContext(ctx, b.duckdb, "-init", os.DevNull, "-bail", "-list", "-noheader", "-cmd", fmt.Sprint("SET threads = ", b.workers))
}

// runDuckDB runs a script in a process of its own.
func (b *bench) runDuckDB(ctx context.Context, script string) ([]byte, error) {
	cmd := b.duckDBCommand(ctx)
	cmd.Dir, cmd.Stdin, cmd.Stderr = b.dir, strings.NewReader(script+"\n"), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("running DuckDB: %w", err)
	}
	return out, nil
}

// startDuckDB returns once DuckDB has the table in its memory.
func (b *bench) startDuckDB(ctx context.Context) (err error) {
	if b.duck, err = b.startPeer(b.duckDBCommand(ctx)); err == nil {
		b.duck.version, err = b.askDuckDB("CREATE TABLE lineitem AS FROM 'lineitem.parquet';\nSELECT version();")
	}
	if err != nil {
		return fmt.Errorf("running DuckDB: %w; pass -duckdb= to go without it", err)
	}
	return nil
}

func (b *bench) askDuckDB(script string) (string, error) {
	return b.duck.ask(script + "\nSELECT '" + endOfAnswer + "';")
}

// duckDBEntries returns DuckDB's ways to do a job. It fails unless DuckDB finds the wanted sequence too.
func (b *bench) duckDBEntries(limit int, want *summary) (entries []*entry, err error) {
	sequence, err := b.askDuckDB(fmt.Sprintf(sequenceQuery, b.key, want.rows))
	if err != nil {
		return nil, err
	}
	if sequence != fmt.Sprint(want.sequence) {
		return nil, errors.New("DuckDB's order is not arrowsort's")
	}
	type way struct{ name, setting string }
	query, operator, ways := fmt.Sprintf(timedQuery, b.key, ""), "ORDER_BY", []way{{}}
	if limit > 0 {
		// By default DuckDB fetches a top N's other columns afterwards only if N is at most 50.
		query, operator, ways = fmt.Sprintf(timedQuery, b.key, fmt.Sprint("LIMIT ", limit)), "TOP_N", []way{
			{"", "RESET late_materialization_max_rows;\n"},
			{", late materialization", fmt.Sprintf("SET late_materialization_max_rows = %d;\n", limit)},
		}
	}
	for _, way := range ways {
		plan, err := b.askDuckDB(way.setting + "EXPLAIN " + query + query) // This warms up too.
		if err != nil {
			return nil, err
		}
		if !strings.Contains(plan, operator) {
			return nil, errors.New("DuckDB's plan has no sort")
		}
		entries = append(entries, &entry{name: "DuckDB " + b.duck.version + way.name, run: func() (time.Duration, error) {
			out, err := b.askDuckDB(way.setting + ".timer on\n" + query + ".timer off")
			if err != nil {
				return 0, err
			}
			timer := timerLine.FindStringSubmatch(out)
			if timer == nil {
				return 0, errors.New("DuckDB printed no time")
			}
			return time.ParseDuration(timer[1] + "s")
		}})
	}
	return entries, nil
}
