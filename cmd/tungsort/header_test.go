package main

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
)

// warned runs the command in this process, and keeps its warnings. Its input comes a byte at a
// time, as it may from a pipe.
func warned(stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := run(args, iotest.OneByteReader(strings.NewReader(stdin)), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

const vcfHeader = "##fileformat=VCFv4.3\n##INFO=<ID=DP,Description=\"Depth\t\"in reads>\n#CHROM\tPOS\n"

func TestHeaderPrefix(t *testing.T) {
	for _, c := range []struct{ args, in, want string }{
		{"--header-prefix #", "", ""},
		{"--header-prefix #", "#b\n#a", "#b\n#a\n"},
		{"--header-prefix ##", "b\n#", "#\nb\n"},
		{"--header-prefix # -k1,1V -k2,2n", vcfHeader + "chr10\t5\nchr2\t10\nchr2\t9\n", vcfHeader + "chr2\t9\nchr2\t10\nchr10\t5\n"},
		{"--header-prefix @ -r", "@HD\n@SQ\na\n@late\nb\n", "@HD\n@SQ\nb\na\n@late\n"},
		{"--header-prefix # --header 1", "#c\nname\nb\na\n", "#c\nname\na\nb\n"},
		{"--header-prefix # --header-per-file", "#c\nb\na\n", "#c\na\nb\n"},
		{"--header-prefix # -z", "#c\nb\x00b\x00a", "#c\nb\x00a\x00b\x00"},
		{"--header-prefix # -c", "#z\n#y\n!\n", ""},
		{"--header-prefix # -m", "#z\n#y\n!\n", "#z\n#y\n!\n"},
		{"--header-prefix # --csv --by b", "\ufeff# a,\"quote\r\na,b\r\n1,y\r\n2,x", "\ufeff# a,\"quote\r\na,b\r\n2,x\r\n1,y\r\n"},
	} {
		assert.Equal(t, outcome{stdout: c.want}, warned(c.in, strings.Fields("sort "+c.args)...), "%s on %q", c.args, c.in)
	}
	assert.Equal(t, outcome{stdout: vcfHeader + "1\t9\n1\t10\n"},
		warned(vcfHeader+"1\t10\n1\t9\n", "sort", "--csv", "-t\t", "--header-prefix=##", "--by=POS:n"))
	assert.Contains(t, warned("", "sort", "--header-prefix=").stderr, "is empty")
	assert.Contains(t, warned("", "sort", "--header-prefix=#\n").stderr, "part of one line")
}

func TestHeaderPrefixOfSeveralFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"empty": "", "a": vcfHeader + "1\n4\n", "b": vcfHeader + "2\n", "bare": "3\n", "other": "#other\n2\n"} {
		writeFile(t, ".", name, text)
	}
	for _, mode := range []string{"-s", "-m"} {
		assert.Equal(t, outcome{stdout: vcfHeader + "1\n2\n3\n4\n"}, warned("", "sort", mode, "--header-prefix=#", "empty", "a", "b", "bare"))
		assert.Equal(t, outcome{stdout: vcfHeader + "1\n2\n4\n", stderr: "tungsort: warning: the header of other differs from that of a, and is dropped\n"},
			warned("", "sort", mode, "--header-prefix=#", "a", "other"))
	}
}

func TestAHeaderByPrefixMayPassTheBudget(t *testing.T) {
	header := strings.Repeat("##contig=<ID=scaffold,length=123456>\n", 40_000)
	body, sorted := randomLines(1, 12_000)
	requireOutput(t, header+sorted, tungsort(header+body, "sort", "-S1M", "--header-prefix=#"))
	requireOutput(t, header+sorted, tungsort("", "sort", "-S16M", "--parallel=4", "--header-prefix=#", writeFile(t, t.TempDir(), "in", header+body)))
}

func TestAPipeOfAnySizeIsReadWhole(t *testing.T) {
	for _, size := range []int{smallInput - 1, smallInput, smallInput + 1} {
		in := strings.Repeat("\n", size)
		requireOutput(t, in, tungsort(in, "sort", "-k1,1V", "-k1,1g"), size)
	}
	var stderr strings.Builder
	assert.Equal(t, statusTrouble, run([]string{"sort"}, iotest.ErrReader(io.ErrNoProgress), io.Discard, &stderr))
	assert.Contains(t, stderr.String(), io.ErrNoProgress.Error())
}
