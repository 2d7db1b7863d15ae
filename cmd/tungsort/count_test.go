package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// repeatingLines returns lines of a word, a number and some padding, many of them equal.
func repeatingLines(random *rand.Rand, n, kinds int) string {
	var text strings.Builder
	for range n {
		kind := random.IntN(1 + random.IntN(kinds))
		fmt.Fprintf(&text, "w%d %0*d %s\n", kind, 1+random.IntN(2), kind%97, strings.Repeat("x", kind%150))
	}
	return text.String()
}

// Each case is held to GNU sort and to uniq or head, as a sort of a pipe, a sort of files, and a merge.
func TestCountAndLimitAgainstPipelines(t *testing.T) {
	gnuSort(t)
	t.Chdir(t.TempDir())
	pipeline := func(stdin, script string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		cmd.Stdin, cmd.Env = strings.NewReader(stdin), append(os.Environ(), "LC_ALL=C")
		got := finish(t, cmd)
		require.Zero(t, got.status, got.stderr)
		return got.stdout
	}
	spills := 0
	for seed, c := range []struct{ order, uniq string }{
		{"", "uniq -c"}, {"-r", "uniq -c"}, {"-f", "uniq -ci"}, {"-k2", "uniq -c -f1"}, {"-k2r", "uniq -c -f1"}, {"-k1.1,1.2", "uniq -c -w2"},
		{"-k2,2n", ""}, {"-k2,2nr -s", ""}, {"-k2,2n -u", ""}, {"-ru", ""},
	} {
		random := rand.New(rand.NewPCG(26, uint64(seed)))
		parts := make([]string, 3)
		for i := range parts {
			parts[i] = repeatingLines(random, 9000, []int{30_000, 30_000, 40}[seed%3])
		}
		if seed%2 == 1 { // too long to encode
			parts[1] += strings.Repeat("w1 1 "+strings.Repeat("y", 200_000)+"\n", 2)
		}
		order, script := strings.Fields(c.order), "sort "+c.order
		if c.uniq != "" {
			script += " -s"
		}
		var files, sortedFiles []string
		for i, part := range parts {
			files = append(files, writeFile(t, ".", fmt.Sprint("in", i), part))
			sortedFiles = append(sortedFiles, writeFile(t, ".", fmt.Sprint("sorted", i), pipeline(part, script)))
		}
		if c.uniq != "" {
			order, script = append(order, "--count"), script+" | "+c.uniq
		}
		all := strings.Join(parts, "")
		whole := pipeline(all, script)
		for _, limit := range []int{-1, 0, 1 + random.IntN(30), 15_000} {
			args, want := slices.Concat([]string{"sort", "--stats"}, order), whole
			if limit >= 0 {
				args, want = append(args, "--limit", strconv.Itoa(limit)), pipeline(whole, fmt.Sprint("head -n ", limit))
			}
			for _, inputs := range [][]string{{"-"}, files, append([]string{"-m"}, sortedFiles...)} {
				resources := [][]string{{"-S1M"}, {"-S1M"}, {"-S16M", "--parallel=4"}}[random.IntN(3)]
				got := tungsort(all, slices.Concat(args, resources, inputs)...)
				requireOutput(t, want, got, args, resources, inputs)
				spills += min(printedStat(t, got, "bytes spilled"), 1)
			}
		}
	}
	assert.Greater(t, spills, 10)
}

func TestCountAndLimit(t *testing.T) {
	for _, c := range []struct{ args, in, want string }{
		{"--count", "", ""},
		{"--count", "\nb\n\nb\na", "      2 \n      1 a\n      2 b\n"},
		{"--count -u -k1,1", "a 2\na 1\n", "      2 a 2\n"},
		{"--count -z", "a\n\x00a\n\x00", "      2 a\n\x00"},
		{"--count -m", "b\na\na\nb\n", "      1 b\n      2 a\n      1 b\n"},
		{"--count --csv --by a", "a,b\n\"x\",2\nx,1\n", "a,b\n      2 \"x\",2\n"},
		{"--limit 1 --header 1", "z\nb\na\n", "z\na\n"},
		{"--limit 0 --header 1", "z\nb\na\n", "z\n"},
		{"--limit 0 --header 1 -m", "z\na\nb\n", "z\n"},
		{"--limit 9", "b\na\n", "a\nb\n"},
	} {
		assert.Equal(t, outcome{stdout: c.want}, tungsort(c.in, strings.Fields("sort "+c.args)...), c.args)
	}
	for args, want := range map[string]string{"--limit -1": "cannot be negative", "-c --count": "cannot be used", "-C --limit 1": "cannot be used"} {
		got := tungsort("", strings.Fields("sort "+args)...)
		assert.Equal(t, statusTrouble, got.status)
		assert.Contains(t, got.stderr, want)
	}
}

// A merge goes from keys to a comparator and back, at long lines and at lines that are out of
// order. GNU sort shows that it drops and repeats nothing there, and keeps its order.
func TestMergeAndCheckAcrossLongAndDisorderedLines(t *testing.T) {
	gnu := gnuSort(t)
	t.Chdir(t.TempDir())
	random := rand.New(rand.NewPCG(26, 100))
	for _, order := range []string{"", "-r", "-k2,2n", "-k2,2nr -s", "-k1,1 -u"} {
		args := strings.Fields(order)
		var files []string
		for i := range 3 {
			var lines []string
			for range 20_000 {
				lines = append(lines, fmt.Sprintf("w%d %d", random.IntN(50_000), random.IntN(50_000)))
			}
			lines[0] += strings.Repeat(" long", 1000)
			sorted := tungsort(strings.Join(lines, "\n"), append([]string{"sort"}, args...)...).stdout
			name := writeFile(t, ".", fmt.Sprint(i), sorted)
			assert.Equal(t, outcome{}, tungsort("", slices.Concat([]string{"sort", "-c", name}, args)...))

			lines = slices.Collect(strings.Lines(sorted))
			at := len(lines) * 9 / 10
			lines[at] = lines[random.IntN(at)]
			files = append(files, writeFile(t, ".", name, strings.Join(lines, "")))
			assert.Contains(t, tungsort("", slices.Concat([]string{"sort", "-c", name}, args)...).stderr, fmt.Sprintf(":%d: disorder", at+1))
		}
		args = slices.Concat(args, []string{"-m"}, files)
		requireOutput(t, finish(t, gnu(args...)).stdout, tungsort("", append([]string{"sort"}, args...)...), args)
	}
}
