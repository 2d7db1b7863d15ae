package rangesort

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/scratch"
)

// A cluster runs the steps of one sort, one at a time.
type cluster struct {
	t         testing.TB
	spec      Spec
	resources Resources
	spills    int
}

func newCluster(t testing.TB, spec Spec, budget int64) *cluster {
	manager, err := memory.NewManager(memory.Options{Limit: 1})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, manager.Close()) })
	disk, err := scratch.New(scratch.Options{Dirs: []string{t.TempDir()}})
	require.NoError(t, err)
	return &cluster{t: t, spec: spec, resources: Resources{Manager: manager, Budget: budget, Workers: 1, Scratch: disk}}
}

func (c *cluster) try(work func(*Step, io.Writer) (Stats, error)) ([]byte, error) {
	step, err := NewStep(c.t.Context(), c.spec, c.resources)
	require.NoError(c.t, err)
	defer func() { require.NoError(c.t, step.Close()) }()
	var out bytes.Buffer
	stats, err := work(step, &out)
	c.spills += stats.Spills
	return out.Bytes(), err
}

func (c *cluster) run(work func(*Step, io.Writer) (Stats, error)) []byte {
	out, err := c.try(work)
	require.NoError(c.t, err)
	return out
}

func rangesOf(count int, bounds [][]byte) Ranges {
	var list []byte
	for _, bound := range bounds {
		list = append(binary.BigEndian.AppendUint32(list, uint32(len(bound))), bound...)
	}
	return Ranges{Count: count, Bounds: bytes.NewReader(list), BoundCount: len(bounds), BoundBytes: len(list)}
}

// sort takes the sample's keys as bounds, and gives each range its pieces backwards.
func (c *cluster) sort(sample string, pieces ...string) (sorted string) {
	var bounds [][]byte
	list := c.run(func(s *Step, out io.Writer) (Stats, error) { return s.Keys(strings.NewReader(sample), out) })
	for key, rest, ok := cutKey(list); ok; key, rest, ok = cutKey(rest) {
		bounds = append(bounds, key)
	}
	slices.SortFunc(bounds, bytes.Compare)

	ranges := make([][][]byte, len(bounds)+2) // one more than the bounds make
	for _, piece := range pieces {
		split := c.run(func(s *Step, out io.Writer) (Stats, error) {
			return s.Split(rangesOf(len(ranges), bounds), iotest.HalfReader(strings.NewReader(piece)), out)
		})
		lines := split[8*len(ranges):]
		for r := range ranges {
			size := binary.BigEndian.Uint64(split[8*r:])
			ranges[r], lines = append(ranges[r], lines[:size]), lines[size:]
		}
		require.Empty(c.t, lines)
	}
	for _, parts := range ranges {
		sorted += string(c.run(func(s *Step, out io.Writer) (Stats, error) {
			return s.Sort(func(yield func(uint32, io.Reader) bool) {
				for i := len(parts) - 1; i >= 0 && yield(uint32(i*200), bytes.NewReader(parts[i])); i-- {
					continue
				}
			}, out)
		}))
	}
	return sorted
}

func randomLines(random *rand.Rand, count, padding int) string {
	words := []string{"", "a", "A", "a\x00", "b 2", "10", "9", "-1.5", "1.10", "\xff", "JAN", "2K"}
	var b strings.Builder
	for range count {
		word := func() string { return words[random.IntN(len(words))] }
		fmt.Fprintf(&b, "%s,%s,%s%s\n", word(), word(), word(), strings.Repeat("x", random.IntN(padding)))
	}
	return b.String()
}

func plainSort(t *testing.T, spec Spec, text string) string {
	order, err := keys.New(spec.Order)
	require.NoError(t, err)
	lines := bytes.Split([]byte(strings.TrimSuffix(text, "\n")), []byte("\n"))
	slices.SortStableFunc(lines, order.Compare)
	if spec.Unique {
		lines = slices.CompactFunc(lines, func(a, b []byte) bool { return order.Compare(a, b) == 0 })
	}
	return string(bytes.Join(lines, []byte("\n"))) + "\n"
}

func TestStepsEqualOneStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 7))
	for _, key := range []string{"", "1", "2,2", "2,2r", "1,1f", "2n", "1,1g", "2,2h", "1,1M", "1,2V", "1,1R", "2,2d"} {
		for flags := range 6 {
			spec := Spec{Terminator: '\n', Unique: flags/2 == 2}
			spec.Order = keys.Options{Keys: strings.Fields(key), Separators: []string{","}, Stable: flags/2 > 0, Seed: 5}
			spec.Order.Global.Reverse = flags%2 == 1
			pieces := []string{randomLines(random, 200, 3), "", randomLines(random, 200, 3), randomLines(random, 9, 3)}
			got := newCluster(t, spec, 4<<20).sort(randomLines(random, random.IntN(4), 3), pieces...)
			require.Equal(t, plainSort(t, spec, strings.Join(pieces, "")), got, "%+v", spec)
		}
	}
}

func TestStepsSpill(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 7))
	spec := Spec{Terminator: '\n', Order: keys.Options{Keys: []string{"2,2"}, Separators: []string{","}, Stable: true}}
	pieces := []string{randomLines(random, 30_000, 400), randomLines(random, 20, 200_000)}
	c := newCluster(t, spec, 4<<20)
	require.True(t, plainSort(t, spec, pieces[0]+pieces[1]) == c.sort(",1\n", pieces...))
	require.Greater(t, c.spills, 1)
}

func TestLongestLine(t *testing.T) {
	for _, budget := range []int{1 << 20, 4 << 20, 13 << 20} {
		c := newCluster(t, Spec{Terminator: 0}, int64(budget))
		longest := strings.Repeat("\n", budget/lineShare) + "\x00"
		five := strings.Repeat(longest, 5)
		require.True(t, five+"a\x00" == c.sort(longest[len(longest)-9:], "a\x00"+five))
		_, err := c.try(func(s *Step, out io.Writer) (Stats, error) { return s.Keys(strings.NewReader("a"+longest), out) })
		require.ErrorIs(t, err, ErrLineTooLong)

		c = newCluster(t, Spec{Terminator: '\n', Unique: true, Order: keys.Options{Keys: []string{"1,1"}, Stable: true}}, int64(budget))
		longest = "k " + strings.Repeat("x", budget/keyedLineShare-32) + "\n"
		require.True(t, longest == c.sort("", longest+longest, "k\n"))
		_, err = c.try(func(s *Step, out io.Writer) (Stats, error) { return s.Keys(strings.NewReader(longest[2:]), out) })
		require.ErrorIs(t, err, ErrLineTooLong)
	}
}

func TestTheLeastBudgetOfASlotIsNotRaised(t *testing.T) {
	if page.Round(1) > 4<<10 {
		t.Skip("larger pages round every buffer up")
	}
	const least = 4 << 20 // as docs/spark.md gives it
	for _, key := range []string{"", "1,1"} {
		c := newCluster(t, Spec{Terminator: '\n', Order: keys.Options{Keys: strings.Fields(key)}}, least)
		require.Equal(t, "a\nb\n", c.sort("", "b\na\n"))
		require.EqualValues(t, least, c.resources.Manager.Snapshot().Limit)
	}
}

func TestBadInput(t *testing.T) {
	c := newCluster(t, Spec{Terminator: '\n'}, 4<<20)
	split := func(ranges Ranges, text string) error {
		_, err := c.try(func(s *Step, out io.Writer) (Stats, error) { return s.Split(ranges, strings.NewReader(text), out) })
		return err
	}
	a, b := []byte("a"), []byte("b")
	require.ErrorContains(t, split(rangesOf(1, nil), "a\nb"), "inside a line")
	require.ErrorContains(t, split(rangesOf(3, [][]byte{b, a}), ""), "out of order")
	require.ErrorContains(t, split(rangesOf(2, [][]byte{a, b}), ""), "too many")
	short := rangesOf(2, [][]byte{a})
	short.BoundBytes--
	require.ErrorContains(t, split(short, ""), "cut short")
}

func TestRankCountsBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 7))
	for range 300 {
		shared := strings.Repeat("\x01", random.IntN(12))
		key := func(start string) []byte {
			b := []byte(start)
			for range random.IntN(12) {
				b = append(b, "\x00\x00\x00\x00\x01\xff"[random.IntN(6)])
			}
			return b
		}
		bounds := make([][]byte, random.IntN(20))
		for i := range bounds {
			bounds[i] = key(shared)
		}
		slices.SortFunc(bounds, bytes.Compare)
		list, err := io.ReadAll(rangesOf(0, bounds).Bounds)
		require.NoError(t, err)
		parsed, err := parseBounds(list, len(bounds))
		require.NoError(t, err)
		for range 30 {
			for _, k := range append(slices.Clone(bounds), key(shared), key("")) {
				want := sort.Search(len(bounds), func(i int) bool { return bytes.Compare(bounds[i], k) > 0 })
				if got := parsed.rank(k); got != want {
					t.Fatalf("rank(%q) among %q is %d, want %d", k, bounds, got, want)
				}
			}
		}
	}
}
