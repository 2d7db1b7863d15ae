package csv

import (
	"bytes"
	"cmp"
	stdcsv "encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/memory"
)

func newTable(t testing.TB, opts keys.Options) *Table {
	order, err := keys.New(opts)
	require.NoError(t, err)
	table, err := New(Options{Order: order, Separator: ',', Stable: opts.Stable, Reverse: opts.Global.Reverse})
	require.NoError(t, err)
	return table
}

// split divides text into records as workers do, who take turns to read blocks.
func split(t *testing.T, table *Table, text string, block int) (records []string, err error) {
	manager, err := memory.NewManager(memory.Options{Limit: 64 << 20})
	require.NoError(t, err)
	task := manager.NewTask("test")
	consumer, err := task.NewConsumer(t.Context(), memory.ConsumerOptions{Name: "test"})
	require.NoError(t, err)
	defer func() { require.NoError(t, errors.Join(consumer.Close(), task.Close(), manager.Close())) }()
	allocate := func(size int) (*memory.Page, error) { return consumer.AllocatePage(t.Context(), size) }
	format := lines.Format{Terminator: '\n', Continues: table.InQuotes, Block: block, MaxLine: 1 << 22, Allocate: allocate, AllocateLong: allocate}
	var buffers [2]*lines.Buffer
	for i := range buffers {
		buffers[i], err = format.NewBuffer(format.MaxLine + 1)
		require.NoError(t, err)
	}

	r := format.NewReader(strings.NewReader(text), buffers[0])
	starts, offset, line := map[int]bool{}, 0, int64(1)
	for turn := 0; ; turn++ {
		rest := r.NextBlock(buffers[turn%2])
		if rest == nil {
			break
		}
		require.Equal(t, line, r.Number())
		line += int64(bytes.Count(rest, []byte{'\n'}))
		for len(rest) > 0 {
			var record []byte
			record, rest = format.Cut(rest)
			offset += len(record) + 1
			starts[offset] = true
			if len(trimCR(record)) > 0 { // as in encoding/csv, to which a line of spaces is a record
				records = append(records, string(record))
			}
		}
		buffers[turn%2].Shrink()
	}
	// A slice of the file may be cut anywhere.
	for cut := 0; cut < len(text); cut += block {
		if start := format.RecordStart([]byte(text[cut:])); start >= 0 && !starts[cut+start] {
			t.Fatalf("no record of %q starts at %d", text, cut+start)
		}
	}
	return records, r.Err()
}

// sortByEncoding sorts records, and checks that Compare agrees.
func sortByEncoding(t *testing.T, table *Table, records []string) []string {
	type encoded struct{ key, value, record []byte }
	var all []encoded
	for _, record := range records {
		require.NoError(t, table.Check([]byte(record)))
		key, value, ok := table.Encode(make([]byte, 100*len(record)+1000), []byte(record))
		require.True(t, ok)
		all = append(all, encoded{key, value, []byte(record)})
	}
	slices.SortStableFunc(all, func(a, b encoded) int {
		c := bytes.Compare(a.key, b.key)
		if table.Descending() {
			c = -c
		}
		if c != cmp.Compare(table.Compare(a.record, b.record), 0) {
			t.Fatalf("the two orders differ on %q and %q under %+v", a.record, b.record, table.keys)
		}
		return c
	})
	var sorted []string
	for _, e := range all {
		sorted = append(sorted, string(table.AppendLine(nil, e.key, e.value)))
	}
	return sorted
}

func parse(text string, lazy bool) ([][]string, error) {
	r := stdcsv.NewReader(strings.NewReader(text))
	r.FieldsPerRecord, r.LazyQuotes = -1, lazy
	return r.ReadAll()
}

// holdToStandardLibrary requires that what encoding/csv accepts is accepted, and
// that what is accepted comes out as a stable sort of its reading would have it.
func holdToStandardLibrary(t *testing.T, text string, block int) {
	table := newTable(t, keys.Options{Stable: true})
	records, err := split(t, table, text, block)
	for _, record := range records {
		err = cmp.Or(err, table.Check([]byte(record)))
	}
	if strings.Contains(text+"\n", "\r\r\n") { // encoding/csv keeps one CR in the last field
		return
	}
	if err != nil {
		_, strictErr := parse(text, false)
		require.Error(t, strictErr, "%q is refused: %v", text, err)
		return
	}
	want, err := parse(text, true)
	require.NoError(t, err)
	slices.SortStableFunc(want, slices.Compare)
	got, err := parse(strings.Join(sortByEncoding(t, table, records), "\n"), true)
	require.NoError(t, err)
	require.Equal(t, want, got, "%q in blocks of %d", text, block)
}

func randomText(random *rand.Rand, words []string, records, columns int) string {
	var text strings.Builder
	for range records {
		for column := range columns + random.IntN(2) {
			field := ""
			for range random.IntN(4) {
				field += words[random.IntN(len(words))]
			}
			bare := !strings.ContainsAny(field, ",\r\n") && !strings.HasPrefix(strings.TrimSpace(field), `"`)
			if !bare || random.IntN(3) == 0 || field == "" && columns == 1 {
				field = `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
			}
			if column > 0 {
				text.WriteByte(',')
			}
			text.WriteString(field)
		}
		text.WriteString([]string{"\n", "\n", "\r\n", "\n\n", "\r\n\r\n"}[random.IntN(5)])
	}
	return text.String()
}

var awkward = []string{"a", "B", "a", `"`, `"`, ",", "\n", "\r\n", " ", "\x00", "#", "1.10", "9", "feb", "abcdefghijk"}

func TestAgainstEncodingCSV(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 0))
	for n := range 400 {
		text := []byte(randomText(random, awkward, 20, 1+n%3))
		switch n % 4 {
		case 0:
			text = text[:random.IntN(len(text))]
		case 1:
			text[random.IntN(len(text))] = `",x`[random.IntN(3)]
		}
		holdToStandardLibrary(t, string(text), 1+n%67)
	}
	long := `"` + strings.Repeat("a,\"\"\n", 5000) + "\"\n"
	holdToStandardLibrary(t, "b\n"+long+"a\n"+long+long+"c", 100)
}

func FuzzCSV(f *testing.F) {
	f.Add("b,\"x\ny\"\r\n\"a\"\"\",5\"\n\n,\"\"", uint8(2))
	f.Add("\",\n\",\",\n\"\n\"\n", uint8(0))
	f.Fuzz(func(t *testing.T, text string, block uint8) { holdToStandardLibrary(t, text, 1+int(block)) })
}

func TestEncodingAgreesWithComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	for _, spec := range []string{"1,1", "2", "1,2", "2,2f", "1r", "1.2,1.3", "1.2b,2.1b", "2,2V", "1d", "1,1i", "2M", "1,1R", "1R", "1,2R", "34,35", "33"} {
		for variant := range 4 {
			table := newTable(t, keys.Options{Keys: []string{spec, "1,1"}, Stable: variant&1 > 0, Global: keys.Modifiers{Reverse: variant&2 > 0}})
			records, err := split(t, table, randomText(random, awkward, 60, max(table.needed, 2)), 4096)
			require.NoError(t, err)
			require.ElementsMatch(t, records, sortByEncoding(t, table, records))
		}
	}
	numbers := []string{"", " ", "-3", `"-1.5"`, "0", " +2 ", "10"}
	for _, spec := range []string{"2n", "2,2g", "2h"} {
		var records []string
		for _, number := range numbers {
			records = append(records, "x,"+number)
		}
		shuffled := slices.Concat(records[4:], records[:4])
		require.Equal(t, records, sortByEncoding(t, newTable(t, keys.Options{Keys: []string{spec}}), shuffled))
		reversed := sortByEncoding(t, newTable(t, keys.Options{Keys: []string{spec + "r"}, Stable: true}), shuffled)
		require.Equal(t, []string{"x,10", "x,", "x, "}, []string{reversed[0], reversed[5], reversed[6]})
	}
}

func TestEncodeStaysInItsBuffer(t *testing.T) {
	table, record := newTable(t, keys.Options{Keys: []string{"2,2n", "1"}}), []byte("a\"b,12,\"\x00\r\n\"")
	want, _, _ := table.Encode(make([]byte, 1000), record)
	fitted := 0
	for size := range 100 {
		buf := make([]byte, size+20)
		if key, _, ok := table.Encode(buf[:size], record); ok {
			require.Equal(t, want, key)
			require.Same(t, &buf[0], &key[0])
			fitted++
		}
		require.Equal(t, make([]byte, 20), buf[size:])
	}
	require.Positive(t, fitted)
}

func TestMasksAgreeWithTheirSpecification(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 2))
	for range 2000 {
		var text [64]byte
		var quotes, separators uint64
		separator := byte(random.UintN(256))
		for i := range text {
			text[i] = []byte{quote, separator, quote ^ 0x80, separator + 1, byte(random.UintN(256))}[random.IntN(5)]
			if text[i] == quote {
				quotes |= 1 << i
			}
			if text[i] == separator {
				separators |= 1 << i
			}
		}
		for _, find := range []func(*[64]byte, byte) (uint64, uint64){masks, masksGo} {
			q, s := find(&text, separator)
			require.Equal(t, [2]uint64{quotes, separators}, [2]uint64{q, s})
		}
	}
}

// What the quick way accepts, the careful one divides in the same places.
func TestBothWaysToSplitAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 3))
	accepted := 0
	for n := range 5000 {
		text := []byte(strings.TrimRight(randomText(random, awkward[n%2*5:], 1, 2+random.IntN(30)), "\r\n"))
		if n%3 == 0 {
			text[random.IntN(len(text))] = `",x`[random.IntN(3)]
		}
		quick, careful := row{text: text, separator: ','}, row{text: text, separator: ','}
		if fields, ok := quick.splitQuickly(random.IntN(20)); ok {
			want, _, err := careful.split()
			require.NoError(t, err, "%q", text)
			require.Equal(t, want, fields, "%q", text)
			require.Equal(t, careful.starts[:quick.known+1], quick.starts[:quick.known+1], "%q", text)
			accepted++
		}
	}
	require.Greater(t, accepted, 2000)
}

func TestSkipMark(t *testing.T) {
	table := newTable(t, keys.Options{})
	for _, text := range []string{"", "a", "\xef\xbb", "abcd", Mark, Mark + Mark + "a"} {
		rest, marked, err := table.SkipMark("file", strings.NewReader(text))
		require.NoError(t, err)
		got, err := io.ReadAll(rest)
		require.NoError(t, err)
		want, wantMarked := strings.CutPrefix(text, Mark)
		require.Equal(t, want, string(got))
		require.Equal(t, wantMarked, marked)
	}
}

func BenchmarkEncode(b *testing.B) {
	table := newTable(b, keys.Options{Keys: []string{"3,3", "5,5n"}})
	record := []byte(`1234567,2024-05-17,"Lovelace, Ada",London,1234.50,"said ""hello"", and left",north-east,42`)
	buf := make([]byte, 1000)
	b.SetBytes(int64(len(record)))
	b.ReportAllocs()
	for b.Loop() {
		if _, _, ok := table.Encode(buf, record); !ok || table.InQuotes(record, false) {
			b.Fatal("the record is refused")
		}
	}
}
