package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// gzipped returns text in members of 64 KiB, as from bgzip.
func gzipped(t *testing.T, text string) string {
	var file strings.Builder
	for first := true; first || text != ""; first = false {
		w, err := gzip.NewWriterLevel(&file, gzip.BestSpeed)
		require.NoError(t, err)
		n, err := io.WriteString(w, text[:min(len(text), 64<<10)])
		require.NoError(t, errors.Join(err, w.Close()))
		text = text[n:]
	}
	return file.String()
}

func zstded(t *testing.T, text string, window int) string {
	var file strings.Builder
	w, err := zstd.NewWriter(&file, zstd.WithWindowSize(window), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, errors.Join(err, w.Flush(), w.Close()))
	return file.String()
}

func decompressedFile(t *testing.T, name string) string {
	var r io.Reader
	var err error
	if file := strings.NewReader(readFile(t, name)); strings.HasSuffix(name, ".gz") {
		r, err = gzip.NewReader(file)
	} else {
		r, err = zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	}
	require.NoError(t, err)
	text, err := io.ReadAll(r)
	require.NoError(t, err)
	return string(text)
}

// printedStat returns a figure that --stats has printed.
func printedStat(t *testing.T, got outcome, name string) (n int) {
	_, figure, _ := strings.Cut(got.stderr, name+":")
	_, err := fmt.Sscan(figure, &n)
	require.NoError(t, err, got.stderr)
	return n
}

func TestCompressedFilesSortAsPlainOnes(t *testing.T) {
	t.Chdir(t.TempDir())
	spills := 0
	for seed := range uint64(36) {
		random := rand.New(rand.NewPCG(26, seed))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		order := strings.Fields(pick("", "-r", "-k2,2n", "-sk2,2n", "-uk2,2", "--count -k2,2"))
		header := pick("", "", "--header=2", "--header-per-file", "--header-prefix=#")
		mode := pick("", "", "-m")
		var plain, packed []string
		for i := range []int{1, 2, 3, 9}[seed%4] {
			text, _ := randomLines(seed<<8+uint64(i), random.IntN(2+24_000/(1+int(seed%4)*2)))
			if seed%9 == 2 && i == 1 { // too long to encode, so the slices are read again
				text += strings.Repeat("7", 1<<20/5-1) + " 5\n"[:random.IntN(2)]
			}
			if mode == "-m" {
				text = tungsort(text, append([]string{"sort"}, slices.DeleteFunc(slices.Clone(order), func(s string) bool { return s == "--count" })...)...).stdout
			}
			text = "#title\n" + strings.TrimSuffix(text, pick("", "\n"))
			name := fmt.Sprint(i)
			plain = append(plain, writeFile(t, ".", name, text))
			switch extension := pick(".gz", ".gz", ".GZ", ".zst", ".zst", ""); extension {
			case ".zst":
				name = writeFile(t, ".", name+extension, zstded(t, text, 1<<17))
			case ".gz", ".GZ":
				name = writeFile(t, ".", name+extension, gzipped(t, text))
			}
			packed = append(packed, name)
		}
		args := slices.Concat([]string{"sort"}, order, strings.Fields(header+" "+mode))
		want := tungsort("", slices.Concat(args, plain)...)
		out := pick("out", "out.gz", "out.zst")
		args = append(args, pick("-S1M", "-S1M", "-S8M", "-S16M"), pick("--parallel=1", "--parallel=2", "--parallel=4"), "--stats", "-o", out)
		got := tungsort("", slices.Concat(args, packed)...)
		require.Zero(t, got.status, got.stderr)
		if got.stdout = readFile(t, out); out != "out" {
			got.stdout = decompressedFile(t, out)
		}
		requireOutput(t, want.stdout, got, args, packed)
		assert.LessOrEqual(t, printedStat(t, got, "peak memory"), printedStat(t, got, "budget"))
		spills += min(printedStat(t, got, "bytes spilled"), 1)
	}
	assert.Greater(t, spills, 4)
}

func TestCompressedFilesThatNeedAComparator(t *testing.T) {
	t.Chdir(t.TempDir())
	first, _ := randomLines(1, 20_000)
	second, _ := randomLines(2, 20_000)
	first, second = "title\n"+first, second+"x 5 "+strings.Repeat("7", 1_500_000)+"\n"
	for _, ties := range []string{"-k2,2", "-sk2,2"} {
		args := []string{"sort", ties, "--header=1", "-S8M", "--parallel=2"}
		want := tungsort(first+second, args...).stdout
		requireOutput(t, want, tungsort("", append(args, writeFile(t, ".", "a.gz", gzipped(t, first)), writeFile(t, ".", "b.gz", gzipped(t, second)))...))
	}
}

func TestAnArchiveSortedOverItselfStaysOne(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, ".", "a.csv.gz", gzipped(t, "\ufeffn\r\n10\r\n9"))
	writeFile(t, ".", "empty", "")
	require.Equal(t, outcome{}, tungsort("", "sort", "--csv", "--by=n:n", "-o", "a.csv.gz", "a.csv.gz"))
	assert.Equal(t, "\ufeffn\r\n9\r\n10\r\n", decompressedFile(t, "a.csv.gz"))
	assert.Equal(t, outcome{}, tungsort("", "sort", "--csv", "--by=n:n", "-c", "a.csv.gz"))
	for _, name := range []string{"none.gz", "none.zst"} {
		require.Equal(t, outcome{}, tungsort("", "sort", "-o", name, "empty"))
		assert.Equal(t, outcome{}, tungsort("", "sort", name))
	}
}

func TestBzip2IsOnlyRead(t *testing.T) {
	file := readFile(t, "internal/compressed/testdata/two-streams.bz2")
	name := writeFile(t, t.TempDir(), "a.bz2", file)
	assert.Equal(t, outcome{stdout: "apple\nfig\npear\n"}, tungsort("", "sort", "-S1M", name))
	got := tungsort("", "sort", "-o", name, name)
	assert.Equal(t, statusTrouble, got.status)
	assert.Contains(t, got.stderr, "bzip2 can only be read")
	assert.Equal(t, file, readFile(t, name))
}

func TestABadArchiveIsNamedAndTheOutputUntouched(t *testing.T) {
	t.Chdir(t.TempDir())
	_, text := randomLines(1, 3000)
	writeFile(t, ".", "good.gz", gzipped(t, text))
	for extension, whole := range map[string]string{".gz": gzipped(t, text), ".zst": zstded(t, text, 1<<17)} {
		damaged := []byte(whole)
		damaged[len(damaged)/2] ^= 0x10
		for _, file := range []string{"", whole[:5], whole[:len(whole)/2], whole[:len(whole)-1], string(damaged), text} {
			bad := writeFile(t, ".", "bad"+extension, file)
			for _, args := range [][]string{{bad}, {"good.gz", bad}, {"-m", bad, "good.gz"}, {"--csv", "--header=0", "-k1,1b", bad}} {
				writeFile(t, ".", "out.gz", "old")
				got := tungsort("", append([]string{"sort", "-o", "out.gz"}, args...)...)
				assert.Equal(t, statusTrouble, got.status, args)
				assert.True(t, strings.HasPrefix(got.stderr, messagePrefix+bad+": "), got.stderr)
				assert.Equal(t, 1, strings.Count(got.stderr, bad), got.stderr)
				assert.Equal(t, "old", readFile(t, "out.gz"))
			}
		}
	}
}

func TestDecodersCountInTheBudget(t *testing.T) {
	t.Chdir(t.TempDir())
	var names []string
	for i := range 12 {
		names = append(names, writeFile(t, ".", fmt.Sprint(i, ".zst"), zstded(t, fmt.Sprintln(10+i), 4<<20)))
	}
	for _, mode := range []string{"-s", "-m"} {
		got := tungsort("", append([]string{"sort", mode, "-S32M", "--parallel=8", "--stats"}, names...)...)
		requireOutput(t, "10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n21\n", got)
		assert.Equal(t, 32<<20, printedStat(t, got, "budget"))
		assert.Greater(t, printedStat(t, got, "peak memory"), 4<<20)
	}

	long := writeFile(t, ".", "long.zst", zstded(t, "a\n", 32<<20))
	assert.Equal(t, outcome{status: statusTrouble, stderr: "tungsort: long.zst: decompressing it takes 33 MiB, and that may be half of the buffer size; -S 67M would hold it\n"},
		tungsort("", "sort", "-S32M", long))
	assert.Equal(t, outcome{stdout: "a\n"}, tungsort("", "sort", "-S67M", long))
}

func TestCompressionCanBeTurnedOff(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("LC_ALL", "C")
	writeFile(t, ".", "plain.gz", "b\na\n")
	assert.Contains(t, tungsort("", "sort", "plain.gz").stderr, "plain.gz: ")
	for program, args := range map[string][]string{"tungsort": {"sort", "--no-auto-compress"}, "sort": nil} {
		require.NoError(t, execute(program, append(args, "plain.gz", "-o", "out.bz2"), new(bytes.Buffer), io.Discard, io.Discard))
		assert.Equal(t, "a\nb\n", readFile(t, "out.bz2"))
		require.NoError(t, os.Remove("out.bz2"))
	}
}
