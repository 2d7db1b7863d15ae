package tungsort_test

import (
	"encoding/hex"
	"math"
	"math/big"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for machines without a time zone database

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
)

// storedRecords holds the rows of testdata/derived/records.tsv by name: a description, a key and a value.
type storedRecords map[string][]string

// checkStored holds v's encoding to a row, in both directions, and removes the row.
func checkStored[T any](t *testing.T, rows storedRecords, name string, v T, keys ...string) {
	require.Len(t, rows[name], 3, name)
	description, wantKey, wantValue := rows[name][0], rows[name][1], strings.ReplaceAll(rows[name][2], " ", "")
	delete(rows, name)
	e := derived[T](t, keys...)
	_, err := e.Decode(nil, nil)
	assert.ErrorContains(t, err, " than "+description, name)

	// Equal bytes mean equal values, as the seeded tests show, and NaNs can be compared so.
	for _, v := range []T{v, carried(t, v, keys...)} {
		key, value := encoded(t, e, v)
		assert.Equal(t, strings.ReplaceAll(wantKey, " ", ""), hex.EncodeToString(key), name)
		assert.Equal(t, wantValue, hex.EncodeToString(value), name)
	}
}

// A word marshals itself as text alone.
type word struct{ text string }

func (w word) MarshalText() ([]byte, error) { return []byte(w.text), nil }

func (w *word) UnmarshalText(text []byte) error {
	w.text = string(text)
	return nil
}

func TestDerivedRecordsKeepTheirBytes(t *testing.T) {
	text, err := os.ReadFile("testdata/derived/records.tsv")
	require.NoError(t, err)
	rows := storedRecords{}
	for _, line := range slices.Collect(strings.Lines(string(text)))[1:] {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		rows[cells[0]] = cells[1:]
	}
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	at, negativeZero := time.Unix(1_750_000_000, 5), math.Copysign(0, -1)

	type peak struct {
		Name   string
		Metres int
	}
	checkStored(t, rows, "peak", peak{"Fuji", 3776}, "-Metres")
	checkStored(t, rows, "pointer", &peak{"Fuji", 3776}, "Name", "-Metres")
	checkStored(t, rows, "nil", (*peak)(nil), "Name", "-Metres")

	type numbers struct {
		A bool
		B int8
		C int16
		D int32
		E uint8
		F uint16
		G uint32
		H uint
		I float32
		J float64
		K complex64
		L complex128
	}
	n := numbers{true, -2, -3, -4, 5, 6, 7, 8, 1.5, -2.5, 1 + 2i, 3 + 4i}
	checkStored(t, rows, "numbers", n)
	checkStored(t, rows, "number keys", n, "A", "B", "C", "D", "E", "F", "G", "-H", "I", "J")

	type inner struct{ ID [9]byte }
	type lossy struct {
		inner
		Zero       float32
		NaN        float64
		Nil, Empty []byte
		At         time.Time
	}
	l := lossy{inner{[9]byte{1, 8: 2}}, float32(negativeZero), math.Float64frombits(0xfffa << 48), nil, []byte{}, at.In(paris)}
	checkStored(t, rows, "lossy keys", l, "-ID", "Zero", "NaN", "Nil", "Empty", "At")
	checkStored(t, rows, "times", []time.Time{{}, at.In(time.FixedZone("X", -60)), at.In(paris)})

	type containers struct {
		Nil, Empty []string
		Array      [2]string
		None       [0]int
		Set        map[string]struct{}
		NilMap     map[string]string
		Labels     map[string]string
	}
	set, labels := map[string]struct{}{"aa": {}, "b": {}}, map[string]string{"y": "1", "x": "2"}
	checkStored(t, rows, "containers", containers{Empty: []string{}, Array: [2]string{"a", ""}, Set: set, Labels: labels})
	checkStored(t, rows, "recursive", node{Next: &node{Data: []byte{7}}, Children: []node{{}}})

	type marshalers struct {
		Addr netip.Addr
		Int  *big.Int
		Word word
	}
	checkStored(t, rows, "marshalers", marshalers{netip.MustParseAddr("10.0.0.1"), big.NewInt(258), word{strings.Repeat("w", 128)}})
	assert.Empty(t, rows, "rows that no test checks")
}

func TestALocalTimeKeepsItsBytes(t *testing.T) {
	// 2025-06-15 15:06:40 UTC, where the local time was two minutes ahead.
	e := derived[time.Time](t)
	_, value := encoded(t, e, time.Time{})
	got, err := e.Decode(nil, append(value[:4], "\x80\xe1\x4e\x68\x00\x00\x00\x00\x00\x00\x00\x00\x01\xf0\x01"...))
	require.NoError(t, err)
	assert.Equal(t, "2025-06-15T15:08:40+00:02", got.Format(time.RFC3339))
}

type storedOrder struct {
	Customer string
	Total    float64
	Items    int
	Returns  int
	Tags     []string
}

// readOrders reads a saved result of three storedOrders, sorted by "Customer" and "-Total".
func readOrders[T any](t *testing.T, keys ...string) ([]T, error) {
	file, err := os.ReadFile("testdata/derived/orders.sorted")
	require.NoError(t, err)
	r, err := tungsort.OpenTyped(t.Context(), derived[T](t, keys...), tungsort.Options{}, section(file))
	require.NoError(t, err)
	defer func() { require.NoError(t, r.Close()) }()
	it, err := r.Read(tungsort.Range{})
	require.NoError(t, err)
	orders := slices.Collect(it.All())
	return orders, it.Err()
}

func TestASavedResultOpensOnlyWithItsOwnFieldsAndKeys(t *testing.T) {
	orders, err := readOrders[storedOrder](t, "Customer", "-Total")
	require.NoError(t, err)
	assert.Equal(t, []storedOrder{{"Ada", 20.5, 2, 1, []string{"gift"}}, {"Ada", 3, 1, 0, nil}, {"Bo", 7, 4, 0, []string{}}}, orders)

	type name string
	type renamedTypes struct {
		Customer       name
		Total          float64
		Items, Returns int64
		Tags           []name
		Added          func() `tungsort:"-"`
	}
	same, err := readOrders[renamedTypes](t, "Customer", "-Total")
	require.NoError(t, err)
	assert.Len(t, same, 3)

	type swapped struct {
		Customer       string
		Total          float64
		Returns, Items int
		Tags           []string
	}
	got, err := readOrders[swapped](t, "Customer", "-Total")
	assert.Empty(t, got)
	assert.ErrorIs(t, err, tungsort.ErrCorrupt)
	assert.ErrorContains(t, err, "written with other fields or keys")
	_, err = readOrders[storedOrder](t, "Customer", "Total")
	assert.ErrorIs(t, err, tungsort.ErrCorrupt)
}
