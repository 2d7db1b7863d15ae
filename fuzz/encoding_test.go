package fuzz

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
)

// A derivedRecord has a field for each way in which a derived encoding reads bytes.
type derivedRecord struct {
	Nested nestedSlices

	Serial  int64
	Score   float32
	Weight  float64
	Raw     []byte
	ID      [9]byte
	Maybe   *string
	Created time.Time
	Flag    bool

	Seen    time.Time
	Client  netip.Addr
	Small   uint16
	Pair    [2]string
	Labels  map[string]string
	Nothing []struct{}
	Tree    derivedTree
}

type nestedSlices []nestedSlices

type derivedTree struct {
	Large    *[1 << 20]int64
	Numbers  []int32
	Next     *derivedTree
	Children map[uint8]derivedTree
}

// FuzzDerivedDecode gives a derived encoding any bytes. It must refuse them, or return a value
// that survives another trip. Either way it allocates only in proportion to the bytes.
func FuzzDerivedDecode(f *testing.F) {
	e, err := tungsort.EncodingOf[derivedRecord]("Serial", "-Score", "Weight", "Raw", "-Maybe", "ID", "Created", "Flag")
	require.NoError(f, err)
	encode := func(t testing.TB, r derivedRecord) (key, value []byte) {
		value, err := e.TryValue(nil, r)
		require.NoError(t, err)
		return e.Key(nil, r), value
	}
	key, zero := encode(f, derivedRecord{})
	fingerprint, fields := zero[:4], zero[4:]
	f.Add(key, fields)
	fullKey, full := encode(f, derivedRecord{
		Nested: nestedSlices{nil, {{}}}, Serial: -1, Raw: []byte{0, 1}, Maybe: new("x"), Created: time.Unix(1, 2),
		Seen: time.Unix(3, 4).In(time.FixedZone("X", 5)), Client: netip.IPv6Loopback(), Pair: [2]string{"a", "b"},
		Labels: map[string]string{"k": "v", "": ""}, Nothing: make([]struct{}, 2),
		Tree: derivedTree{Next: &derivedTree{Numbers: []int32{1}}, Children: map[uint8]derivedTree{1: {}, 2: {}}},
	})
	f.Add(fullKey, full[4:])
	f.Add(key, binary.AppendUvarint(nil, 1<<40))                  // a length that is a lie
	f.Add(key, bytes.Repeat(binary.AppendUvarint(nil, 999), 999)) // each length would fit, but not all of them
	f.Add(key, bytes.Repeat([]byte{2}, 20_000))                   // too deep
	f.Add(key, append(slices.Clone(fields[:len(fields)-4]), 1))   // a pointer to 8 MiB that are not there

	f.Fuzz(func(t *testing.T, key, fields []byte) {
		value := slices.Concat(fingerprint, fields)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r, err := e.Decode(key, value)
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20+256*(len(key)+len(value))))
		if err != nil {
			require.Zero(t, r)
			if !strings.Contains(err.Error(), ".Client: ") { // whose method has errors of its own
				require.ErrorIs(t, err, tungsort.ErrCorrupt)
			}
			return
		}
		key, value = encode(t, r)
		r, err = e.Decode(key, value)
		require.NoError(t, err)
		keyAgain, valueAgain := encode(t, r)
		require.Equal(t, key, keyAgain)
		require.Equal(t, value, valueAgain)
	})
}
