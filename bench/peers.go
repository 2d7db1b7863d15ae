package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tungsort/tungsort/bench/internal/job"
)

// A peer is a contender's program: how to get it, and how to call it.
type peer struct {
	title   string
	install string
	// prepare builds or finds the program, and returns its version.
	prepare func(ctx context.Context) (string, error)
	// command returns the arguments that do the trial. Unless it sorts lines,
	// the program checks its own output and prints "SECONDS s" first.
	command func(t job.Trial) []string
}

// ours reports whether the contender is tungsort.
func ours(name string) bool { return strings.HasPrefix(name, "tungsort") }

// allPeers returns every contender by name. Programs are built in the directory bin.
func allPeers(bin string) map[string]peer {
	worker := func(name string) func(job.Trial) []string {
		return func(t job.Trial) []string {
			trial, _ := json.Marshal(t) // numbers and strings cannot fail
			return []string{filepath.Join(bin, "worker"), name, string(trial)}
		}
	}
	tungsort := func(t job.Trial) []string {
		if t.Kind == job.Lines {
			return append([]string{filepath.Join(bin, "tungsort"), "sort"}, sortArgs(t)...)
		}
		return worker("tungsort")(t)
	}
	oneWorker := func(t job.Trial) []string {
		t.Workers = 1
		return tungsort(t)
	}
	unlimited := func(t job.Trial) []string {
		t.Budget = 0
		return duckDB(t)
	}
	vqsort := filepath.Join(bin, "vqsort")
	const installDuckDB = `micromamba create -y -p DIR -c conda-forge duckdb-cli && export PATH="$PATH:DIR/bin"`

	return map[string]peer{
		"tungsort":   {title: "tungsort", prepare: revision, command: tungsort},
		"tungsort-1": {title: "tungsort, one worker", command: oneWorker},
		"floor":      {title: "the floor", command: worker("floor")},
		"slices":     {title: "Go's slices", prepare: version("go", "version"), command: worker("slices")},
		"lanrat": {
			title: "lanrat/extsort", command: worker("lanrat"),
			prepare: version("go", "list", "-m", "github.com/lanrat/extsort"),
		},
		"spark": {
			title: "Spark", prepare: version(sparkScript, "version"), command: spark,
			install: "apt-get install openjdk-17-jdk-headless && micromamba create -y -p DIR -c conda-forge " +
				"--no-deps pyspark=4.1.2 && export SPARK_JARS=DIR/pyspark/jars",
		},
		"vqsort": {
			title: "Highway vqsort", install: "apt-get install g++ libhwy-dev",
			prepare: func(ctx context.Context) (string, error) {
				_, err := output(ctx, "g++", "-O2", "-std=c++17", "-o", vqsort, "peers/vqsort/vqsort.cc", "-lhwy_contrib", "-lhwy")
				if err != nil {
					return "", err
				}
				return output(ctx, vqsort)
			},
			command: func(t job.Trial) []string { return []string{vqsort, strconv.Itoa(t.Data.N), strconv.Itoa(t.Runs())} },
		},
		"gnu": {
			title: "GNU sort", install: "apt-get install coreutils", prepare: gnuVersion,
			command: func(t job.Trial) []string {
				return append([]string{"env", "LC_ALL=C", "sort", "--batch-size=128"}, sortArgs(t)...)
			},
		},
		"duckdb":           {title: "DuckDB", install: installDuckDB, prepare: version("duckdb", "--version"), command: duckDB},
		"duckdb-unlimited": {title: "DuckDB, no limit", install: installDuckDB, prepare: version("duckdb", "--version"), command: unlimited},
	}
}

// sortArgs returns the arguments that tungsort sort and GNU sort share.
func sortArgs(t job.Trial) []string {
	args := []string{"-S", fmt.Sprintf("%dM", t.Budget/mib), fmt.Sprint("--parallel=", t.Workers), "-T", t.TempDir, "-o", t.Output}
	if t.ByCount {
		args = append(args, "-k2,2n")
	}
	return append(args, t.Input)
}

const sparkScript = "peers/spark/run"

func spark(t job.Trial) []string {
	args := []string{"env", "SPARK_LOCAL_DIRS=" + t.TempDir, "PEER_WARM_UPS=1", fmt.Sprint("PEER_RUNS=", t.Runs()), sparkScript}
	n, partitions := strconv.Itoa(t.Data.N), strconv.Itoa(t.Partitions)
	budget, codec := fmt.Sprintf("%dm", t.Budget/mib), cmp.Or(t.Codec, "none")
	switch {
	case t.Kind == job.Pairs:
		return append(args, "pairs", n)
	case t.Kind == job.Packed:
		return append(args, "packed", n, partitions)
	case t.Kind == job.Shuffle:
		return append(args, "shuffle", n, budget, codec, partitions)
	case t.Input == "":
		return append(args, "extsort", n, budget, codec)
	case t.Data.Keys.Numeric():
		return append(args, "extsort", n, budget, codec, t.Input, "numeric")
	}
	return append(args, "extsort", n, budget, codec, t.Input, "text")
}

// duckDB sorts lines as a CSV file with no quoting. A budget of 0 leaves DuckDB its own limit.
func duckDB(t job.Trial) []string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
	delimiter, columns, order := "\x01", "line: 'VARCHAR'", "line NULLS FIRST" // an empty line is read as NULL
	if t.ByCount {
		delimiter, columns, order = "\t", "url: 'VARCHAR', n: 'INTEGER'", "n, url"
	}
	format := fmt.Sprintf("delim %s, quote '', escape '', header false", quote(delimiter))
	sql := fmt.Sprintf("SET threads = %d; SET temp_directory = %s;", t.Workers, quote(t.TempDir))
	reading := fmt.Sprintf("delim = %s, quote = '', escape = '', header = false, auto_detect = false, columns = {%s}", quote(delimiter), columns)
	if t.Budget > 0 {
		// The reader's usual buffers would use up a small budget by themselves.
		sql += fmt.Sprintf("SET memory_limit = '%dMiB';", t.Budget/mib)
		reading += fmt.Sprintf(", buffer_size = %d", min(max(t.Budget/32, 2*mib), 32*mib))
	}
	sql += fmt.Sprintf("COPY (FROM read_csv(%s, %s) ORDER BY %s) TO %s (FORMAT csv, %s);",
		quote(t.Input), reading, order, quote(t.Output), format)
	return []string{"duckdb", "-init", os.DevNull, "-batch", "-bail", "-c", sql}
}

func version(argv ...string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) { return output(ctx, argv...) }
}

func gnuVersion(ctx context.Context) (string, error) {
	line, err := output(ctx, "sort", "--version")
	if err == nil && !strings.Contains(line, "GNU") {
		err = errors.New("the sort on PATH is not GNU's")
	}
	return line, err
}

func revision(ctx context.Context) (string, error) {
	commit, _ := output(ctx, "git", "describe", "--always", "--dirty")
	return cmp.Or(commit, "not in a Git checkout"), nil
}

// output runs a command, and returns the first line that it prints.
func output(ctx context.Context, argv ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", errors.New(cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return line, nil
}
