package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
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
	// the program checks its own output and prints its time: see printedTimes.
	command func(t job.Trial) []string
}

// ours reports whether the contender is this checkout's tungsort.
func ours(name string) bool { return strings.HasPrefix(name, "tungsort") }

// isPeer reports whether the contender is another project's program.
func isPeer(name string) bool {
	return !ours(name) && name != "floor" && name != "direct" && name != "baseline"
}

// splitWorkers splits a contender's name, such as gnu-4, into a program and a number
// of workers. That is 0 if the name leaves it to the job.
func splitWorkers(name string) (program string, workers int) {
	dash := strings.LastIndex(name, "-")
	if workers, err := strconv.Atoi(name[dash+1:]); err == nil {
		return name[:dash], workers
	}
	return name, 0
}

// workerIn returns the command of a contender that the worker in the directory bin runs.
func workerIn(bin, name string) func(job.Trial) []string {
	return func(t job.Trial) []string {
		trial, _ := json.Marshal(t) // numbers and strings cannot fail
		return []string{filepath.Join(bin, "worker"), name, string(trial)}
	}
}

// tungsortIn returns the command of the tungsort that is built in the directory bin.
func tungsortIn(bin string) func(job.Trial) []string {
	return func(t job.Trial) []string {
		if t.Kind != job.Lines {
			return workerIn(bin, "tungsort")(t)
		}
		name := "tungsort"
		if t.Profile != "" {
			name = profiledCommand
		}
		return append([]string{filepath.Join(bin, name), "sort", "--stats"}, sortArgs(t)...)
	}
}

// allPeers returns every program by name. They are built in the directory bin.
func allPeers(bin, baseline string) map[string]peer {
	worker := func(name string) func(job.Trial) []string { return workerIn(bin, name) }
	changed := func(command func(job.Trial) []string, change func(*job.Trial)) func(job.Trial) []string {
		return func(t job.Trial) []string {
			change(&t)
			return command(t)
		}
	}
	tungsort, vqsort, baselineBin := tungsortIn(bin), filepath.Join(bin, "vqsort"), filepath.Join(bin, "baseline")
	const installDuckDB = `micromamba create -y -p DIR -c conda-forge duckdb-cli && export PATH="DIR/bin:$PATH"`
	const installSpark = "apt-get install openjdk-17-jdk-headless && micromamba create -y -p DIR -c conda-forge " +
		"--no-deps pyspark=4.1.2 && export SPARK_JARS=DIR/pyspark/jars"
	duckDBVersion, sparkVersion := version("duckdb", "--version"), version(sparkScript, "version")

	return map[string]peer{
		"tungsort":        {title: "tungsort", prepare: revision("."), command: tungsort},
		"tungsort-caller": {title: "tungsort, one caller", command: changed(tungsort, func(t *job.Trial) { t.Writers = 0 })},
		"tungsort-plain":  {title: "tungsort, plain sort", command: changed(tungsort, func(t *job.Trial) { t.Extras = job.Extras{} })},
		"baseline": {
			title: "the baseline", install: "git worktree add DIR COMMIT", command: tungsortIn(baselineBin),
			prepare: func(ctx context.Context) (string, error) { return buildBaseline(ctx, baseline, baselineBin) },
		},
		"floor":  {title: "the floor", command: worker("floor")},
		"direct": {title: "the disk's direct speed", command: worker("direct")},
		"slices": {title: "Go's slices", prepare: version("go", "version"), command: worker("slices")},
		"lanrat": {
			title: "lanrat/extsort", command: worker("lanrat"),
			prepare: version("go", "list", "-m", "github.com/lanrat/extsort"),
		},
		"spark":      {title: "Spark", install: installSpark, prepare: sparkVersion, command: spark},
		"spark-huge": {title: "Spark with huge pages", install: installSpark, prepare: sparkVersion, command: sparkOnHugePages},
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
			title: "GNU sort", prepare: gnuVersion,
			install: `micromamba create -y -p DIR -c conda-forge coreutils && export PATH="DIR/bin:$PATH"`,
			command: func(t job.Trial) []string {
				return append([]string{"env", "LC_ALL=C", "sort", "--batch-size=128"}, sortArgs(t)...)
			},
		},
		"duckdb": {title: "DuckDB", install: installDuckDB, prepare: duckDBVersion, command: duckDBLines},
		"duckdb-unlimited": {
			title: "DuckDB with no limit", install: installDuckDB, prepare: duckDBVersion,
			command: changed(duckDBLines, func(t *job.Trial) { t.Budget = 0 }),
		},
		"duckdb-roomy": {
			title: "DuckDB with half the free memory", install: installDuckDB, prepare: duckDBVersion,
			command: changed(duckDBLines, func(t *job.Trial) { t.Budget = t.Available / 2 }),
		},
		"duckdb-engine": {title: "DuckDB's engine", install: installDuckDB, prepare: duckDBVersion, command: duckDBEngine},
	}
}

// buildBaseline builds another checkout's worker and command in the directory bin, and returns its revision.
func buildBaseline(ctx context.Context, checkout, bin string) (string, error) {
	for module, program := range map[string]string{".": "./cmd/tungsort", "bench": "./internal/worker"} {
		if _, err := output(ctx, "go", "build", "-C", filepath.Join(checkout, module), "-o", bin+"/", program); err != nil {
			return "", err
		}
	}
	return revision(checkout)(ctx)
}

// sortArgs returns the arguments that tungsort sort and GNU sort share.
func sortArgs(t job.Trial) []string {
	args := []string{"-S", fmt.Sprintf("%dM", t.Budget/mib), fmt.Sprint("--parallel=", t.Workers), "-T", t.TempDir, "-o", t.Output}
	return slices.Concat(args, t.Data.Keys.SortFlags(), []string{t.Input})
}

const sparkScript = "peers/spark/run"

func spark(t job.Trial) []string {
	args := []string{"env", "SPARK_LOCAL_DIRS=" + t.TempDir, "PEER_WARM_UPS=1", fmt.Sprint("PEER_RUNS=", t.Runs())}
	if !t.WarmUp {
		args = append(args, fmt.Sprint("PEER_WARM_UP_RECORDS=", job.MaxRehearsal))
	}
	if t.Available > 0 {
		args = append(args, "PEER_SYNC=1", "PEER_JAVA_OPTIONS="+scarceJavaOptions(t))
	}
	args = append(args, sparkScript)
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

// scarceJavaOptions fits Spark into a shortage of memory. It gets about the least heap that it starts with, in
// regions that its buffers of 1 MiB do not waste. Reading ahead takes 3 MiB of that heap for each
// spill, in place of 1, so it is on only if that leaves room.
func scarceJavaOptions(t job.Trial) string {
	const heapMiB, bytesInBudget = 512, 132 // a record, its length, and its two places in the pointer array
	spills := int64(t.Data.N) * bytesInBudget / t.Budget
	return fmt.Sprintf("-Xmx%dm -XX:G1HeapRegionSize=8m -Dspark.unsafe.sorter.spill.read.ahead.enabled=%t", heapMiB, 3*spills < heapMiB*2/3)
}

// sparkOnHugePages has glibc's malloc, where Spark's pages come from, and the Java heap ask for huge pages.
func sparkOnHugePages(t job.Trial) []string {
	return append([]string{"env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1", "JDK_JAVA_OPTIONS=-XX:+UseTransparentHugePages"}, spark(t)...)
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

func revision(checkout string) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		commit, _ := output(ctx, "git", "-C", checkout, "describe", "--always", "--dirty")
		return cmp.Or(commit, "not in a Git checkout"), nil
	}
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
