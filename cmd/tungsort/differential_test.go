package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/race"
)

var (
	gnuCases = flag.Int("gnu.cases", 0, "cases to compare with GNU sort (default 3000; 300 with -short or -race)")
	gnuSeed  = flag.Uint64("gnu.seed", 1, "seed of the cases to compare with GNU sort")
)

// A caseMaker makes random options and awkward lines.
type caseMaker struct{ *rand.Rand }

func (m caseMaker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }
func (m caseMaker) oneIn(n int) bool              { return m.IntN(n) == 0 }

func (m caseMaker) position(firstChar int) string {
	s := strconv.Itoa(1 + m.IntN(1+m.IntN(4)))
	if m.oneIn(3) {
		s += "." + strconv.Itoa(firstChar+m.IntN(5))
	}
	for _, modifier := range "bfnr" {
		if m.oneIn(7) {
			s += string(modifier)
		}
	}
	return s
}

// order returns ordering options, and the separator that lines should favour.
func (m caseMaker) order() (args []string, separator string) {
	separator = " "
	if m.oneIn(2) {
		separator = m.pick(",", ",", "\t", " ", ":", ".", "-", "0", "a", "=", "\xff", "\x00")
		args = append(args, "-t", strings.ReplaceAll(separator, "\x00", `\0`))
	}
	for range m.IntN(4) {
		key := m.position(1)
		if !m.oneIn(4) {
			key += "," + m.position(0)
		}
		args = append(args, m.pick("-k", "--key=")+key)
	}
	for _, option := range []string{"-b", "-f", "-n", "-r", "-s", "-u"} {
		if m.oneIn(4) {
			args = append(args, option)
		}
	}
	if m.oneIn(8) {
		args = append(args, "-z")
	}
	return args, separator
}

func (m caseMaker) word() string {
	switch m.IntN(8) {
	case 0:
		return m.pick("", " ", "  ", "\t", "\r", "\x00", "\x01", "\x02", "\n", "\v", "\xef\xbb\xbf", "\xff", "\xe9", "\x80", `"`, ",")
	case 1, 2:
		return m.pick("a", "A", "ab", "aB", "b", "Z", "z", "_", "`", "{", "@", "abcdefgh", "abcdefghi", "ABCDEFGHIJKLMNOPQ")
	case 3:
		return m.pick("", "-") + strings.Repeat(m.pick("9", "1", "10"), 8+m.IntN(14)) + m.pick("", "0", "1", ".5")
	case 4:
		return m.pick("-", "+", ".", "-.", "--", "-0", "0.0", "-0.00", "+1", "1e3", "0x1f", "1,000", "127", "128", "-128", "32768")
	}
	return m.pick("", "", "-", " ", "0", "00") + strconv.Itoa(m.IntN(12)) + m.pick("", "", "", ".", ".0", ".5", ".50", ".05")
}

func (m caseMaker) text(args []string, separator string, most int) string {
	end := m.pick("\n", "\n", "\n", "\r\n")
	if slices.Contains(args, "-z") {
		end = "\x00"
	}
	lines := make([]string, m.IntN(most))
	for i := range lines {
		if i > 0 && m.oneIn(4) {
			lines[i] = lines[m.IntN(i)]
		}
		for range m.IntN(5) {
			lines[i] += m.word() + m.pick(separator, separator, separator, "")
		}
	}
	text := strings.Join(lines, end) + m.pick(end, end, "")
	if strings.Contains(strings.Join(args, ""), "n") { // GNU sort skips this byte inside a number
		text = strings.ReplaceAll(text, "\x80", "\x81")
	}
	return text
}

func TestAgainstGNUSort(t *testing.T) {
	gnu := gnuSort(t)
	cases := *gnuCases
	if cases == 0 {
		if cases = 3000; testing.Short() || race.Enabled {
			cases = 300
		}
	}
	dir := t.TempDir()
	gnuOn := func(stdin string, args []string) outcome {
		cmd := gnu(args...)
		cmd.Stdin = strings.NewReader(stdin)
		return finish(t, cmd)
	}
	for n := range cases {
		m := caseMaker{rand.New(rand.NewPCG(*gnuSeed, uint64(n)))}
		order, separator := m.order()
		mode := m.pick("", "", "", "", "-m", "-m", "-c", "-C")
		texts := make([]string, 1+m.IntN(3))
		if mode == "-c" || mode == "-C" {
			texts = texts[:1]
		}
		args := append(slices.Clone(order), "-S", m.pick("1M", "1M", "4M", "1"), m.pick("--parallel=1", "--parallel=2"))
		args = append(args, strings.Fields(mode)...)
		for i := range texts {
			texts[i] = m.text(order, separator, 30)
			if mode != "" && !m.oneIn(4) { // in order, but with duplicates
				sortArgs := slices.DeleteFunc(append([]string{"sort"}, order...), func(s string) bool { return s == "-u" })
				texts[i] = tungsort(texts[i], append(sortArgs, "-S1M")...).stdout
			}
			if i == 0 {
				args = append(args, "-")
			} else {
				args = append(args, writeFile(t, dir, strconv.Itoa(i), texts[i]))
			}
		}

		want, got := gnuOn(texts[0], args), tungsort(texts[0], append([]string{"sort"}, args...)...)
		require.Less(t, want.status, statusTrouble, "%q: %s", args, want.stderr)
		_, want.stderr, _ = strings.Cut(want.stderr, ": ") // the program's name
		_, got.stderr, _ = strings.Cut(got.stderr, ": ")
		require.Equal(t, want, got, "case %d: %q on %q", n, args, texts)
	}
}

// Each of these cases spills, and some have lines too long to be encoded.
func TestAgainstGNUSortWithSpillsAndLongLines(t *testing.T) {
	gnu := gnuSort(t)
	dir := t.TempDir()
	cases := max(*gnuCases/500, 24)
	if testing.Short() || race.Enabled {
		cases = 4
	}
	for n := range cases {
		m := caseMaker{rand.New(rand.NewPCG(*gnuSeed, uint64(n)))}
		args, separator := m.order()
		var text strings.Builder
		for text.Len() < 1<<20 {
			text.WriteString(m.text(args, separator, 3000))
			if m.oneIn(20) {
				length := []int{20_000, 60_000, 1 << 20 / 5}[m.IntN(3)]
				fmt.Fprintf(&text, "\x00\n%s\x00\n", strings.Repeat(m.pick("7", "x", "\x01"), length-1))
			}
		}
		args = append(args, "-S1M", "--parallel", m.pick("1", "2"), writeFile(t, dir, "in", text.String()))
		got := tungsort("", append([]string{"sort", "--codec", m.pick("none", "none", "lz4", "snappy", "zstd")}, args...)...)
		requireOutput(t, finish(t, gnu(args...)).stdout, got, n, args)
	}
}
