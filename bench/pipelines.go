package main

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
)

// pipelines has the command do the jobs that a shell's user has besides one large sort.
func pipelines() []benchCase {
	add := func(name, title string, keys data.Keys, n int, goals goals, peers ...string) benchCase {
		return benchCase{
			Name: "pipelines/" + name, Title: title, Goals: goals, only: append([]string{"tungsort"}, peers...),
			Job: job.Job{Kind: job.Pipeline, Script: name, Data: data.Set{Keys: keys, N: n}, Budget: 1024 * mib},
		}
	}
	return []benchCase{
		add("three-lines", "Three lines, 500 times", data.URLs, 3, goals{"gnu": 1 / 2.5}, "gnu"),
		add("merge", "-m -n of 16 files", data.Decimals, 16*million, goals{"gnu": 1.5}, "gnu"),
		add("check", "-c -n", data.Decimals, 16*million, goals{"gnu": 1}, "gnu"),
		add("commonest", "The ten commonest addresses", data.Addresses, 6*million, goals{"duckdb-unlimited": 1}, "gnu", "duckdb-unlimited"),
		add("gzip", "Eight gzip logs", data.Requests, 4*million, goals{"gnu": 3}, "gnu"),
	}
}

// A script is a job for sh, in a directory of inputs whose names start with "in". It writes its
// result to standard output. There "$@" is the contender's sort, and $big its options for the
// trial's budget, cores and temporary directory.
type script struct {
	tungsort, gnu string
	sql           string // for DuckDB
	gzipped       bool
	// plan divides a data set's lines, with their newlines, into inputs. It also returns the result.
	plan func(lines []string) (inputs [][]string, want []string)
}

const (
	threeLines = `i=1; while [ $i -lt 500 ]; do "$@" in0 >/dev/null; i=$((i + 1)); done; "$@" in0`
	mergeAll   = `"$@" $big -m -n in*`
	checkOne   = `"$@" $big -c -n in0 2>&1 | cut -d: -f3`
)

var scripts = map[string]script{
	"three-lines": {tungsort: threeLines, gnu: threeLines, plan: dealAndSort(1)},
	"merge": {tungsort: mergeAll, gnu: mergeAll, plan: func(lines []string) ([][]string, []string) {
		inputs := deal(lines, 16)
		for _, in := range inputs {
			slices.SortFunc(in, compareNumbers)
		}
		return inputs, slices.SortedFunc(slices.Values(lines), compareNumbers)
	}},
	// Only the last line is out of order, and the result is its number.
	"check": {tungsort: checkOne, gnu: checkOne, plan: func(lines []string) ([][]string, []string) {
		slices.SortFunc(lines, compareNumbers)
		return [][]string{append(lines, "-1\n")}, []string{fmt.Sprintln(len(lines) + 1)}
	}},
	"commonest": {
		tungsort: `"$@" $big --count in0 | "$@" $big -rn --limit 10`,
		gnu:      `"$@" $big in0 | uniq -c | "$@" $big -rn | head -n 10`,
		sql: `SELECT printf('%7d %s', n, address) FROM (SELECT address, count(*) AS n
			FROM read_csv('in0', header = false, auto_detect = false, quote = '', escape = '', columns = {address: 'VARCHAR'})
			GROUP BY address ORDER BY n DESC, address DESC LIMIT 10)`,
		plan: func(lines []string) ([][]string, []string) { return [][]string{lines}, commonest(lines, 10) },
	},
	"gzip": {tungsort: `"$@" $big in*`, gnu: `zcat in* | "$@" $big`, gzipped: true, plan: dealAndSort(8)},
}

// deal divides lines into so many stretches.
func deal(lines []string, inputs int) [][]string {
	return slices.Collect(slices.Chunk(slices.Clone(lines), (len(lines)+inputs-1)/inputs))
}

func dealAndSort(inputs int) func([]string) ([][]string, []string) {
	return func(lines []string) ([][]string, []string) {
		return deal(lines, inputs), slices.Sorted(slices.Values(lines))
	}
}

// compareNumbers orders digits that have no sign and no leading zero.
func compareNumbers(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// commonest returns the n commonest lines as uniq -c prints them, in the order of sort -rn.
func commonest(lines []string, n int) (counted []string) {
	counts := map[string]int{}
	for _, line := range lines {
		counts[line]++
	}
	distinct := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(b, a)) })
	for _, line := range distinct[:min(n, len(distinct))] {
		counted = append(counted, fmt.Sprintf("%7d %s", counts[line], line))
	}
	return counted
}

// scriptCommand returns the arguments that have a program do a trial's script.
func scriptCommand(bin, program string, t job.Trial) []string {
	s := scripts[t.Script]
	big := fmt.Sprintf("-S %dM --parallel=%d", t.Budget/mib, t.Workers)
	text, argv := s.tungsort, []string{filepath.Join(bin, "tungsort"), "sort"}
	switch program {
	case "baseline":
		argv[0] = filepath.Join(bin, "baseline", "tungsort")
	case "gnu":
		text, argv, big = s.gnu, []string{"sort"}, big+" --batch-size=128"
	case "duckdb-unlimited":
		text, argv = `"$@"`, duckDB(t, s.sql)
	}
	env := []string{"env", "LC_ALL=C", "TMPDIR=" + t.TempDir, "big=" + big, "inputs=" + t.Input, "output=" + t.Output}
	return slices.Concat(env, []string{"sh", "-c", `cd "$inputs" && exec >"$output" || exit; ` + text, "sh"}, argv)
}

// wantFile holds the hash of a script's result. It is written last, so it also says that the
// inputs are whole.
const wantFile = "want"

// prepareScript finds the directory of a script's inputs in dir, or generates it there.
func prepareScript(dir string, j job.Job) (input, error) {
	in := input{path: filepath.Join(dir, fmt.Sprintf("v%d-%s-%d", dataVersion, j.Script, j.Data.N)), n: j.Data.N}
	if _, err := os.Stat(filepath.Join(in.path, wantFile)); err == nil {
		return in, nil
	}
	var text strings.Builder
	if _, err := j.Data.WriteLines(&text); err != nil {
		return in, err
	}
	s := scripts[j.Script]
	inputs, want := s.plan(slices.Collect(strings.Lines(text.String())))
	for i, lines := range inputs {
		name, write := filepath.Join(in.path, fmt.Sprint("in", i)), writeStrings
		if s.gzipped {
			name, write = name+".gz", writeGzipped
		}
		// The file that generate counts the lines in would look like an input.
		if err := errors.Join(generate(name, func(w io.Writer) (int, error) { return 0, write(w, lines) }), os.Remove(name+".count")); err != nil {
			return in, err
		}
	}
	digest := xxhash.New()
	if err := writeStrings(digest, want); err != nil {
		return in, err
	}
	return in, os.WriteFile(filepath.Join(in.path, wantFile), strconv.AppendUint(nil, digest.Sum64(), 16), 0o666)
}

func writeStrings(w io.Writer, lines []string) error {
	buffered := bufio.NewWriterSize(w, 1<<20)
	for _, line := range lines {
		_, _ = buffered.WriteString(line) // an error sticks
	}
	return buffered.Flush()
}

func writeGzipped(w io.Writer, lines []string) error {
	compressor := gzip.NewWriter(w)
	return errors.Join(writeStrings(compressor, lines), compressor.Close())
}

// checkScript returns an error unless a trial has written its script's result.
func checkScript(t job.Trial) error {
	want, err := os.ReadFile(filepath.Join(t.Input, wantFile))
	if err != nil {
		return err
	}
	hash, err := hashFile(t.Output)
	if err == nil && !bytes.Equal(want, strconv.AppendUint(nil, hash, 16)) {
		err = errors.New("wrong output: it is not the script's result")
	}
	return err
}
