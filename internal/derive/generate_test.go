package derive

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for machines without a time zone database

	"github.com/stretchr/testify/require"
)

type (
	level int16
	label string
	blob  []byte
	date  time.Time

	tree struct {
		Leaf     int8
		Left     *tree
		Children []tree
		Named    map[label]tree
	}

	// A reversed is stored backwards by methods with pointer receivers.
	reversed struct{ Text string }
)

func (r *reversed) MarshalText() ([]byte, error) { return backwards([]byte(r.Text)), nil }

func (r *reversed) UnmarshalText(text []byte) error {
	r.Text = string(backwards(text))
	return nil
}

// backwards changes its argument, as a careless method would.
func backwards(b []byte) []byte {
	for i, j := 0, len(b)-1; i < j; i, j = i+1, j-1 {
		b[i], b[j] = b[j], b[i]
	}
	return b
}

func typesOf(values ...any) (types []reflect.Type) {
	for _, v := range values {
		types = append(types, reflect.TypeOf(v))
	}
	return types
}

var (
	mapKeyTypes  = typesOf(false, 0, uint8(0), "", label(""), [2]int16{}, netip.Addr{})
	orderedTypes = typesOf(false, 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0),
		uintptr(0), float32(0), 0.0, "", []byte{}, [1]byte{}, [11]byte{}, [16]byte{}, time.Time{}, level(0), label(""), blob{}, date{})
	otherTypes = typesOf(complex64(0), 0i, struct{}{}, tree{}, reversed{}, netip.Addr{}, map[string]string{})
)

// A generator makes types, and values of them that tie often and lie at their type's edges.
type generator struct {
	*rand.Rand
	zones []*time.Location
}

func newGenerator(t *testing.T, seed int) generator {
	zones := []*time.Location{time.UTC, time.Local, time.FixedZone("", -3601), time.FixedZone("CET", 3600)}
	for _, name := range []string{"America/New_York", "CET", "Etc/GMT+5"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		zones = append(zones, zone)
	}
	return generator{rand.New(rand.NewPCG(uint64(seed), 0)), zones}
}

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func (g generator) structType(depth int) reflect.Type {
	fields := make([]reflect.StructField, 1+g.IntN(6))
	for i := range fields {
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: g.anyType(depth - 1)}
	}
	return reflect.StructOf(fields)
}

func (g generator) anyType(depth int) reflect.Type {
	if depth > 0 {
		switch g.IntN(12) {
		case 0, 1:
			return reflect.PointerTo(g.anyType(depth - 1))
		case 2:
			return reflect.SliceOf(g.anyType(depth - 1))
		case 3:
			return reflect.ArrayOf(g.IntN(3), g.anyType(depth-1))
		case 4:
			return reflect.MapOf(pick(g, mapKeyTypes...), g.anyType(depth-1))
		case 5, 6:
			return g.structType(depth)
		}
	}
	if g.IntN(6) == 0 {
		return pick(g, otherTypes...)
	}
	return pick(g, orderedTypes...)
}

// fill sets v, which is zero. Below depth 0, pointers, slices and maps stay nil.
func (g generator) fill(v reflect.Value, depth int) {
	switch t := v.Type(); {
	case t == reflect.TypeFor[netip.Addr]():
		v.Set(reflect.ValueOf(pick(g, netip.Addr{}, netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fe80::1%eth0"))))
	case t.ConvertibleTo(timeType):
		seconds := pick(g, 0, -1, time.Time{}.Unix(), 1<<50, -1<<50, g.Int64N(2e9))
		v.Set(reflect.ValueOf(time.Unix(seconds, pick[int64](g, 0, 1, 1e9-1)).In(pick(g, g.zones...))).Convert(t))
	case v.Kind() == reflect.Bool:
		v.SetBool(g.IntN(2) == 0)
	case v.CanInt():
		least := int64(-1) << (t.Bits() - 1)
		v.SetInt(pick(g, 0, 1, -1, least, ^least, g.Int64()))
	case v.CanUint():
		v.SetUint(pick(g, 0, 1, math.MaxUint64, g.Uint64()))
	case v.CanFloat():
		v.SetFloat(g.float())
	case v.CanComplex():
		v.SetComplex(complex(g.float(), g.float()))
	case v.Kind() == reflect.String:
		v.SetString(pick(g, "", "a", "\x00", "\x01", "\xff") + strings.Repeat(pick(g, "a", "\x00", "é"), pick(g, 0, 0, 1, g.IntN(300))))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			g.fill(v.Field(i), depth)
		}
	case v.Kind() == reflect.Array:
		g.fillEach(v, depth)
	case depth == 0 || g.IntN(4) == 0:
	case v.Kind() == reflect.Pointer:
		v.Set(g.pointerTo(t.Elem(), depth-1))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, g.IntN(4), 4))
		g.fillEach(v, depth-1)
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range g.IntN(4) {
			v.SetMapIndex(g.pointerTo(t.Key(), 0).Elem(), g.pointerTo(t.Elem(), depth-1).Elem())
		}
	}
}

func (g generator) fillEach(v reflect.Value, depth int) {
	for i := range v.Len() {
		g.fill(v.Index(i), depth)
	}
}

func (g generator) pointerTo(t reflect.Type, depth int) reflect.Value {
	p := reflect.New(t)
	g.fill(p.Elem(), depth)
	return p
}

func (g generator) float() float64 {
	return pick(g, 0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), math.Float64frombits(0xfffa<<48), 5e-324, g.NormFloat64())
}
