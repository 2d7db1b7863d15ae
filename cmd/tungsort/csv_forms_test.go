package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// grouped writes hundredths with a mark between thousands, and a decimal comma.
func grouped(hundredths int, mark string) string {
	sign, whole := "", strconv.Itoa(max(hundredths, -hundredths)/100)
	if hundredths < 0 {
		sign = "-"
	}
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + mark + whole[i:]
	}
	return fmt.Sprintf("%s%s,%02d", sign, whole, max(hundredths, -hundredths)%100)
}

// Each spelling writes rising values. With its options, the shuffled rows come out in that order
// and in silence. With fewer, the command warns or fails, and names what is missing.
func TestEachSpellingSortsWithItsOptionAndIsNoticedWithout(t *testing.T) {
	const rows = 120
	start := time.Date(2025, 11, 20, 0, 7, 0, 0, time.UTC)
	dates := func(layout string, step time.Duration) func(int) string {
		return func(i int) string { return start.Add(time.Duration(i) * step).Format(layout) }
	}
	const day = 25 * time.Hour
	european := func(mark string) func(int) string {
		return func(i int) string { return grouped((i-9)*(i-9)*(i-9)*137, mark) }
	}
	orNull := func(word string, spell func(int) string) func(int) string {
		return func(i int) string {
			if i == 0 {
				return word
			}
			return spell(i)
		}
	}
	type lack struct{ by, names string }
	timeLacks := []lack{{"v", "modifier t"}, {"v:t", "--time-format"}, {"v:n", "modifier t"}}
	commaLacks := []lack{{"v", "--decimal-comma"}, {"v:n", "--decimal-comma"}}
	for _, c := range []struct {
		spell  func(i int) string
		by     string
		option string
		lacks  []lack
	}{
		{dates("1/2/2006", day), "v:t", "--time-format=%m/%d/%Y", timeLacks},
		{dates("02/01/06", day), "v:t", "--time-format=%d/%m/%y", timeLacks},
		{dates("02.01.2006 15:04", day), "v:t", "--time-format=%d.%m.%Y %H:%M", timeLacks},
		{dates("02-01-06", day), "v:t", "--time-format=%d-%m-%y", timeLacks},
		{dates("2006/1/2", day), "v:t", "--time-format=%Y/%m/%d", timeLacks},
		{dates("2-Jan-2006", day), "v:t", "--time-format=%d-%b-%Y", timeLacks},
		{dates("January 2, 2006", day), "v:t", "--time-format=%B %d, %Y", timeLacks},
		{dates("1/2/2006 3:04:05 PM", time.Hour), "v:t", "--time-format=%m/%d/%Y %I:%M:%S %p", timeLacks},
		{dates("3:04 PM", 11*time.Minute), "v:t", "--time-format=%I:%M %p", timeLacks},
		{dates("02/Jan/2006:15:04:05 -0700", day), "v:t", "--time-format=%d/%b/%Y:%T %z", timeLacks},
		{dates("2006-1-2", day), "v:t", "", timeLacks[:1]},
		{func(i int) string { return fmt.Sprintf("%d:%02d", i/6, i%6*10) }, "v:t", "", timeLacks[:1]},
		{func(i int) string {
			return start.Add(time.Duration(i) * 1500 * time.Millisecond).In(time.FixedZone("", (i%5-2)*1800)).Format(time.RFC3339Nano)
		}, "v:t", "", timeLacks[:1]},
		{func(i int) string { return strconv.Itoa(i * i) }, "v:n", "", []lack{{"v", "modifier n"}}},
		{func(i int) string { return fmt.Sprintf("%.2E", float64(i*i*i)) }, "v:g", "", []lack{{"v", "modifier g"}, {"v:n", "modifier g"}}},
		{european(""), "v:n", "--decimal-comma", commaLacks},
		{european("."), "v:n", "--decimal-comma", commaLacks},
		{european(" "), "v:g", "--decimal-comma", commaLacks},
		{european("\u00a0"), "v:n", "--decimal-comma", commaLacks},
		{european("\xa0"), "v:n", "--decimal-comma", commaLacks},
		{european("\u202f"), "v:h", "--decimal-comma", commaLacks},
		{european("'"), "v:n", "--decimal-comma", commaLacks},
		{func(i int) string { return strings.TrimSuffix(grouped(5000*i, "."), ",00") }, "v:n", "--decimal-comma", []lack{{"v", "modifier n"}, commaLacks[1]}},
		{func(i int) string { return fmt.Sprintf("%*sA%03d", i%2, "", i) }, "v:b", "", []lack{{"v", "modifier b"}}},
		{orNull("n/a", strconv.Itoa), "v:n", "--null=n/a", []lack{{"v:n", "--null"}}},
		{orNull(`\N`, dates(time.DateOnly, day)), "v:t", `--null=\N`, []lack{{"v:t", "--null"}, {"v", "--null"}}},
		{orNull("NULL", func(i int) string { return fmt.Sprintf("A%03d", i) }), "v", "--null=NULL", []lack{{"v", "--null"}}},
	} {
		var sorted []string
		for i := range rows {
			sorted = append(sorted, fmt.Sprintf("%d;%s\r\n", rows-i, c.spell(i)))
		}
		shuffled := slices.Clone(sorted)
		rand.New(rand.NewPCG(26, 0)).Shuffle(rows, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		in, want := "k;v\r\n"+strings.Join(shuffled, ""), "k;v\r\n"+strings.Join(sorted, "")
		args := []string{"sort", "--csv", "-t;", "--by", c.by}
		if c.option != "" {
			args = append(args, c.option)
		}
		require.Equal(t, outcome{stdout: want}, warned(in, args...), args)
		require.Equal(t, outcome{}, warned(want, append(args, "-cu")...), args)
		for _, lack := range c.lacks {
			assert.Contains(t, warned(in, "sort", "--csv", "-t;", "--by", lack.by).stderr, lack.names, "%s by %s", c.spell(50), lack.by)
		}
	}
}

func TestFormsOfCSV(t *testing.T) {
	for _, c := range []struct{ args, in, want string }{
		// Excel's first line.
		{"--by b", "sep=;\r\na;b\r\n1,5;y\r\n2;x\r\n", "sep=;\r\na;b\r\n2;x\r\n1,5;y\r\n"},
		{"--by b -t|", "\ufeff\"SEP=|\"\na|b\n1|y\n2|x\n", "\ufeff\"SEP=|\"\na|b\n2|x\n1|y\n"},
		{"--by b -t; --header 2", "sep=;\na;b\n1;y\n2;x\n", "sep=;\na;b\n2;x\n1;y\n"},
		{"-k2,2 --header 0", "sep=\t\na\ty\nb\tx\n", "sep=\t\nb\tx\na\ty\n"},
		{"", "sep=;", "sep=;\n"},
		// Empty lines.
		{"", "name\nb\n\na\n", "name\n\na\nb\n"},
		{"--by n:nr -m", "\nn\r\n2\r\n\r\n \r\n", "n\r\n2\r\n\r\n \r\n"},
		{"--header 0", "\n\nb\na\n", "\n\na\nb\n"},
		{"--header 0 -u", "b\n\n\"\"\n", "\nb\n"},
		{"--header 0", "\nb,x\n\na,x\n", "a,x\nb,x\n"},
		{"--by b", "  \na,b\n1,y\n \t \r\n2,x\n   ", "a,b\n2,x\n1,y\n"},
		{"-t\t -k2,2", "a\tb\n1\ty\n\t\n \n", "a\tb\n\t\n1\ty\n"},
		// A separator at the end of each line.
		{"", "name,\nb,\na,\n", "name,\na,\nb,\n"},
		// No quoting.
		{"-t\t --no-quotes --by a", "a\tb\nc\t\"x\nb\ty\na\t5\"\n", "a\tb\na\t5\"\nb\ty\nc\t\"x\n"},
		{"--no-quotes -k2.2,2.3 -u", "\"a,b\n\"1,x\"z\n2\",y\"a\n3,z\"a\n", "\"a,b\n2\",y\"a\n\"1,x\"z\n"},
		// Values that count as empty, and times.
		{"--by a:n --null NA --null - -s", "a,b\n1,\n\"NA\",\n,\n - ,\n", "a,b\n\"NA\",\n,\n - ,\n1,\n"},
		{"--by a:tr", "a,b\n,x\n1969-12-31,x\n2026-01-05 14:30,x\n 2026-01-05T14:30:00.5Z ,x\n", "a,b\n 2026-01-05T14:30:00.5Z ,x\n2026-01-05 14:30,x\n1969-12-31,x\n,x\n"},
		{"-k1tf -u", "a,b\n1970-01-01T00:01:37,x\n1970-01-01T00:01:05,x\n1970-01-01T01:01:05+01,x\n", "a,b\n1970-01-01T00:01:05,x\n1970-01-01T00:01:37,x\n"},
		{"--by a:t --by b:t --time-format %Y-%d-%m", "a,b\n2026-01-02,\n2026-02-01,2026-01-31\n", "a,b\n2026-02-01,2026-01-31\n2026-01-02,\n"},
		{"--by a:g --decimal-comma -t;", "a\n1,5E+03\n+,5\n1.499\n", "a\n+,5\n1.499\n1,5E+03\n"},
		// No warning where text is in the right order, or was asked for.
		{"--by zip --by day", "zip,day\n10115,2026-01-05\n01067,2025-12-31\n", "zip,day\n01067,2025-12-31\n10115,2026-01-05\n"},
		{"--by n:b", "n\n9\n100\n", "n\n100\n9\n"},
		{"--by v", "v\n1.2.9\n1.2.10\n", "v\n1.2.10\n1.2.9\n"},
		{"--by n:n", "n\n1.200\n0.950\n", "n\n0.950\n1.200\n"},
		{"--by n:n --decimal-comma=false", "n\n950\n1.200\n", "n\n1.200\n950\n"},
		{"-t\t --no-quotes=false", "a\tb\nc\t\"x\ny\"\n", "a\tb\nc\t\"x\ny\"\n"},
	} {
		args := strings.FieldsFunc("sort --csv "+c.args, func(r rune) bool { return r == ' ' })
		assert.Equal(t, outcome{stdout: c.want}, warned(c.in, args...), "%s on %q", c.args, c.in)
	}
}

func TestErrorsOfFormsNameTheCause(t *testing.T) {
	for _, c := range []struct{ args, in, want string }{
		{"--csv -t,", "sep=;\na;b\n", `-: line 1: it names the separator ';', but -t or the first file has set ','`},
		{"--csv", "sep=\"\na\n", "cannot separate"},
		{"--csv --by a:n --decimal-comma", "a\n1.5\n", "line 2: `1.5` in column 1 is not a number; under --decimal-comma"},
		{"--csv --by a:n --decimal-comma", "a\n0.123\n", "`0.123` in column 1 is not a number"},
		{"--csv --by a:n --decimal-comma", "a\n1234.567\n", "`1234.567` in column 1 is not a number"},
		{"--csv --by a:n --decimal-comma", "a\n\"1,200.5\"\n", "`1,200.5` in column 1 is not a number"},
		{"--csv --by a:t", "a\n2026-02-30\n", "line 2: `2026-02-30` in column 1 is not a date or a time"},
		{"--csv --by a:t --time-format %m/%d/%Y", "a\n1/5/2026\n31/12/2025\n", `line 3: ` + "`31/12/2025`" + ` in column 1 is not a date or a time; it does not match --time-format "%m/%d/%Y"`},
		{"--csv --by a:tn", "a\n", "cannot order the same key"},
		{"--csv --time-format dd/mm/yyyy", "", "as for strftime"},
		{"--csv -k1,1", "Sales,\n" + strings.Repeat("a", 20_000) + ",b\n", "looks like a title"},
		{"--csv", "a,b\n1,\"x\n", "--no-quotes"},
		{"--csv", "a,b\n1,\"x\" y\n", "--no-quotes"},
		{"-k1t", "", "needs --csv"},
		{"--null NA", "", "--null says how a CSV file is written, so it needs --csv"},
	} {
		got := tungsort(c.in, strings.Fields("sort "+c.args)...)
		assert.Equal(t, statusTrouble, got.status, c.args)
		assert.Contains(t, got.stderr, c.want)
	}
}

func TestAStrayQuoteAnywhereInATSVFileGetsAWarning(t *testing.T) {
	in := "k\tv\n" + strings.Repeat("m\tplain\n", 5000) + "z\t\"open\ny\tfused\nx\tclosed\"\n"
	for _, mode := range []string{"-s", "-m", "-c"} {
		got := warned(in, "sort", "--csv", "-t\t", "--by=k", mode)
		assert.Equal(t, 1, strings.Count(got.stderr, "warning: a quoted field spans lines"), got.stderr)
		assert.Contains(t, got.stderr, "--no-quotes")
	}
}

func TestSeveralFilesThatNameTheirSeparator(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"only": "sep=;\n", "a": "sep=;\nk;v\na;1\nc;3\n", "b": "k;v\nb;2\n", "other": "sep=,\nk,v\n"} {
		writeFile(t, ".", name, text)
	}
	for _, mode := range []string{"-s", "-m"} {
		assert.Equal(t, outcome{stdout: "sep=;\nk;v\na;1\nb;2\nc;3\n"}, warned("", "sort", "--csv", mode, "only", "a", "b", "only"))
		assert.Contains(t, warned("", "sort", "--csv", mode, "a", "other").stderr, "other: line 1: it names the separator ','")
	}
}
