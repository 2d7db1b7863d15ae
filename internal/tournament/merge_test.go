package tournament

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/keys"
)

// A list is an input that spoils each key as it moves on.
type list struct {
	keys [][]byte
	key  []byte
}

func (l *list) Next() bool {
	for i := range l.key {
		l.key[i] = 0xdb
	}
	if len(l.keys) == 0 {
		return false
	}
	l.key, l.keys = append(l.key[:0], l.keys[0]...), l.keys[1:]
	return true
}

func (l *list) Key() []byte   { return l.key }
func (l *list) Value() []byte { return nil }
func (l *list) Err() error    { return nil }

// awkwardKeys returns a maker of keys that often tie, are prefixes of each other, or differ only
// in zeros, on either side of a column's end and of what is coded.
func awkwardKeys(random *rand.Rand) func() []byte {
	lengths := []int{0, 0, 3, 7, 8, 13, 16, 30, 45, 70, codedBytes - 9, codedBytes - 1, codedBytes, codedBytes + 5}
	shared := []byte(strings.Repeat(string("x\x00\xff"[random.IntN(3)]), lengths[random.IntN(len(lengths))]))
	tail, steady := 1+random.IntN(45), random.IntN(2) == 0
	return func() []byte {
		key := slices.Clone(shared)
		for range random.IntN(tail) {
			key = append(key, "\x00\x00\x00\x00a\xff"[random.IntN(6)])
		}
		if !steady && random.IntN(8) == 0 {
			key = key[:random.IntN(len(key)+1)]
		}
		return key
	}
}

// holdToAScan requires that a merge does what a scan of the heads for the least one would.
func holdToAScan(t *testing.T, order Order, inputs [][][]byte) {
	compare := (&Merge{order: order}).compare
	var lists []*list
	for _, in := range inputs {
		lists = append(lists, &list{keys: in})
	}
	m, taken := NewMerge(order, lists), make([]int, len(inputs))
	var previous, kept []byte
	for first := true; ; first = false {
		least := -1
		for i, in := range inputs {
			if taken[i] < len(in) && (least < 0 || compare(in[taken[i]], inputs[least][taken[least]]) < 0) {
				least = i
			}
		}
		if least < 0 {
			break
		}
		want := inputs[least][taken[least]]
		fell, repeats := !first && compare(want, previous) < 0, !first && compare(want, previous) == 0
		if !m.Next() {
			t.Fatal("it ends early")
		}
		if input, number := m.Position(); input != least || number != int64(taken[least]) || !bytes.Equal(want, m.Key()) {
			t.Fatalf("it gives record %d of input %d, not %d of %d", number, input, taken[least], least)
		}
		if m.Fell(kept) != fell || !fell && m.Repeats(kept) != repeats || m.Rose() && (fell || repeats) {
			t.Fatalf("it misjudges %q after %q", want, previous)
		}
		if taken[least]++; !m.Remembers() {
			kept = want
		}
		previous = want
	}
	require.False(t, m.Next())
	require.False(t, m.Next(), "once more")
	require.Nil(t, m.Key())
	require.NoError(t, m.Err())
}

func TestMergeTakesTheLeastHead(t *testing.T) {
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(24, seed))
		order := []Order{{}, {}, {}, {Compare: bytes.Compare}, {Compare: bytes.Compare, Prefix: keys.Prefix}}[seed%5]
		order.Descending = random.IntN(2) == 0
		newKey, inputs := awkwardKeys(random), make([][][]byte, random.IntN(12))
		for i := range inputs {
			for range random.IntN(80) {
				inputs[i] = append(inputs[i], newKey())
			}
			if random.IntN(6) > 0 {
				slices.SortFunc(inputs[i], (&Merge{order: order}).compare)
			}
		}
		holdToAScan(t, order, inputs)
	}
}

func FuzzMerge(f *testing.F) {
	f.Add("a,b;ab,a\x00;", uint8(0), false)
	f.Add("abcdefgh,abcdefghi;abcdefgh\x00,b,a", uint8(40), true)
	f.Fuzz(func(t *testing.T, text string, shared uint8, descending bool) {
		var inputs [][][]byte
		for part := range strings.SplitSeq(text, ";") {
			var in [][]byte
			for key := range strings.SplitSeq(part, ",") {
				in = append(in, append(make([]byte, shared), key...))
			}
			inputs = append(inputs, in)
		}
		holdToAScan(t, Order{Descending: descending}, inputs)
	})
}
