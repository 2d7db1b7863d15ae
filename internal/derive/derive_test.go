package derive

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/internal/testutil"
)

func TestGeneratedValuesComeBackAndOrderAsTheirFields(t *testing.T) {
	for seed := range testutil.Scaled(450) {
		checkGenerated(t, seed)
	}
}

// The steps for a big-endian machine are right on any, and must write the same bytes.
func TestTheStepsForBigEndianMachines(t *testing.T) {
	native := isLittleEndian
	defer func() { isLittleEndian = native }()
	for seed := range testutil.Scaled(60) {
		isLittleEndian = native
		want := checkGenerated(t, seed)
		isLittleEndian = false
		require.Equal(t, want, checkGenerated(t, seed))
	}
}

// checkGenerated checks values of a generated type, and returns their encodings.
func checkGenerated(t *testing.T, seed int) (encoded [][]byte) {
	g := newGenerator(t, seed)
	typ := g.structType(3)
	keys := orderedPaths(typ, "")
	g.Shuffle(len(keys), reflect.Swapper(keys))
	keys = keys[:min(len(keys), g.IntN(5))]
	for i := range keys {
		keys[i] = pick(g, "", "-") + keys[i]
	}
	if g.IntN(8) == 0 {
		typ = reflect.PointerTo(typ)
	}
	l, err := layoutOf(typ, keys)
	require.NoError(t, err)
	about := fmt.Sprint("seed ", seed, ": ", l.description)

	var records []reflect.Value
	for range 12 {
		record := g.pointerTo(typ, 3)
		key := appendKey(nil, l.columns, record.UnsafePointer())
		value, err := l.appendValue(nil, record.UnsafePointer())
		require.NoError(t, err, about)
		for _, earlier := range records {
			got := bytes.Compare(key, appendKey(nil, l.columns, earlier.UnsafePointer()))
			require.Equal(t, compareBy(keys, record, earlier), got, about)
		}
		records, encoded = append(records, record), append(encoded, key, value)

		back, page := reflect.New(typ), slices.Concat(key, value)
		require.NoError(t, l.decode(page[:len(key)], page[len(key):], back.UnsafePointer()), about)
		require.Equal(t, slices.Concat(key, value), page, "%s: the record was changed", about)
		clear(page)
		require.Equal(t, spell(record), spell(back), about)

		again, err := l.appendValue([]byte("before"), back.UnsafePointer())
		require.NoError(t, err, about)
		require.Equal(t, "before"+string(value), string(again), about)
		require.ErrorIs(t, l.decode(key, value[:g.IntN(len(value))], reflect.New(typ).UnsafePointer()), codec.ErrCorrupt, about)
		require.ErrorIs(t, l.decode(key, append(again[6:], 0), reflect.New(typ).UnsafePointer()), codec.ErrCorrupt, about)
	}
	return encoded
}

// orderedPaths returns the paths in t that can be keys.
func orderedPaths(t reflect.Type, path string) (paths []string) {
	switch {
	case slices.Contains(orderedTypes, t):
		return []string{path[1:]}
	case t.Kind() == reflect.Pointer:
		return orderedPaths(t.Elem(), path)
	case t.Kind() == reflect.Struct && (t.Name() == "" || t.Name() == "reversed"):
		for f := range t.Fields() {
			paths = append(paths, orderedPaths(f.Type, path+"."+f.Name)...)
		}
	}
	return paths
}

// compareBy is the order that the keys stand for.
func compareBy(keys []string, a, b reflect.Value) int {
	for _, key := range keys {
		path, descending := strings.CutPrefix(key, "-")
		x, y := follow(a, path), follow(b, path)
		if descending {
			x, y = y, x
		}
		if order := compareFields(x, y); order != 0 {
			return order
		}
	}
	return 0
}

// follow returns the field at a path, or the zero Value if a nil is in the way.
func follow(v reflect.Value, path string) reflect.Value {
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if path == "" || !v.IsValid() {
		return v
	}
	name, rest, _ := strings.Cut(path, ".")
	return follow(v.FieldByName(name), rest)
}

func compareFields(a, b reflect.Value) int {
	rank := map[bool]int{true: 1}
	switch {
	case !a.IsValid() || !b.IsValid():
		return rank[a.IsValid()] - rank[b.IsValid()]
	case a.Kind() == reflect.Bool:
		return rank[a.Bool()] - rank[b.Bool()]
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(-b.Float(), -a.Float()) // with NaN last
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case a.Kind() == reflect.Struct:
		return asTime(a).Compare(asTime(b))
	}
	return bytes.Compare(a.Bytes(), b.Bytes())
}

func asTime(v reflect.Value) time.Time { return v.Convert(timeType).Interface().(time.Time) }

// spell writes out all that must come back: unlike reflect.DeepEqual, it tells
// -0 from 0 and one NaN from another, and it asks a time for its zone's rules.
func spell(v reflect.Value) string {
	var parts []string
	switch kind := v.Kind(); {
	case v.Type().ConvertibleTo(timeType):
		t := asTime(v)
		return fmt.Sprint(t.Unix(), t, t.Location(), t.Location() == time.Local, t.AddDate(0, 6, 0))
	case v.Type() == reflect.TypeFor[netip.Addr]():
		return fmt.Sprint(v)
	case v.CanFloat():
		return fmt.Sprint(math.Float64bits(v.Float()))
	case v.CanComplex():
		return fmt.Sprint(math.Float64bits(real(v.Complex())), math.Float64bits(imag(v.Complex())))
	case (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
		return "nil"
	case kind == reflect.Pointer:
		parts = append(parts, spell(v.Elem()))
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range v.Len() {
			parts = append(parts, spell(v.Index(i)))
		}
	case kind == reflect.Map:
		for key, elem := range v.Seq2() {
			parts = append(parts, spell(key)+":"+spell(elem))
		}
		slices.Sort(parts)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			parts = append(parts, spell(v.Field(i)))
		}
	default:
		return fmt.Sprintf("%#v", v)
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestSharedTargetsCannotGrowARecordWithoutEnd(t *testing.T) {
	type pair struct{ Left, Right *pair }
	var doubled *pair
	for range 60 {
		doubled = &pair{doubled, doubled}
	}
	e, err := New[*pair](nil)
	require.NoError(t, err)
	nearlyFull := make([]byte, maxSize-1000, maxSize+1000) // only its end is touched
	_, err = e.Value(nearlyFull, doubled)
	require.ErrorIs(t, err, extsorter.ErrRecordTooLarge)
}

func TestAZoneThatThisMachineLacksKeepsItsClock(t *testing.T) {
	noon := time.Date(2026, 7, 1, 12, 0, 0, 0, time.FixedZone("XST", 123))
	for name, zone := range map[string]string{
		"unknown":       "\x03\xf6\x01\x03XST\x09Mars/Base",
		"other rules":   "\x03\xf6\x01\x03XST\x0cEurope/Paris",
		"another local": "\x01\xf6\x01",
	} {
		d := decoder{data: []byte(zone), zones: new(zoneCache)}
		got, err := d.inZone(noon.UTC())
		require.NoError(t, err, name)
		require.Equal(t, noon.Format("2006-01-02 15:04:05 -07:00:00"), got.Format("2006-01-02 15:04:05 -07:00:00"), name)
	}
}

func TestWhichTypesMayPointIntoThemselves(t *testing.T) {
	type sliced struct {
		Room [8]byte
		Text []byte
	}
	type shorter struct {
		Room [8]int16
		Head *[4]level
	}
	type indirect struct {
		Count int
		Index map[bool]*struct{ Back *int }
	}
	for want, types := range map[bool][]reflect.Type{
		true:  typesOf(sliced{}, shorter{}, indirect{}, tree{}, struct{ Any any }{}),
		false: typesOf(0, blob{}, reversed{}, netip.Addr{}, big.Int{}, struct{ Digits *big.Int }{}),
	} {
		for _, typ := range types {
			require.Equal(t, want, (&shape{typ: typ, marshaler: marshalers[0]}).mayPointIntoItself(), typ.String())
		}
	}
}

func TestTheListOfTheStandardLibraryIsWhole(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "std").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "sync/atomic")
	for path := range strings.FieldsSeq(string(out)) {
		require.True(t, isPrivateToGo(reflect.StructField{PkgPath: path}), path)
	}
	require.False(t, isPrivateToGo(reflect.StructField{PkgPath: "shop/model"}))
}
