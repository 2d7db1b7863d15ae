package tungsort_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/big"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unique"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/race"
)

// The seeded tests over generated types are in internal/derive. These are about the
// types that reflection cannot generate.

func derived[T any](t testing.TB, keys ...string) tungsort.Encoding[T] {
	t.Helper()
	e, err := tungsort.EncodingOf[T](keys...)
	require.NoError(t, err)
	return e
}

func encoded[T any](t testing.TB, e tungsort.Encoding[T], v T) (key, value []byte) {
	t.Helper()
	if e.Key != nil {
		key = e.Key(nil, v)
	}
	value, err := e.TryValue(nil, v)
	require.NoError(t, err)
	return key, value
}

// carried returns v as it comes back from its bytes, which are then destroyed.
func carried[T any](t *testing.T, v T, keys ...string) T {
	t.Helper()
	e := derived[T](t, keys...)
	key, value := encoded(t, e, v)
	back, err := e.Decode(key, value)
	require.NoError(t, err)
	clear(key)
	clear(value)
	return back
}

func refusal[T any](keys ...string) error {
	_, err := tungsort.EncodingOf[T](keys...)
	return err
}

type box[T any] struct{ Field T }

func TestEncodingOfCarriesUnexportedAndEmbeddedFields(t *testing.T) {
	type base struct{ id int }
	type Audit struct{ By string }
	type record struct {
		base
		*Audit
		secret []string
		_      func()
		lock   sync.Mutex `tungsort:"-"`
	}
	records := []*record{
		{base: base{2}, Audit: &Audit{"Bo"}, secret: []string{"x"}},
		{base: base{1}, Audit: &Audit{"Bo"}},
		{base: base{3}, secret: []string{}},
		nil,
	}
	got, err := collect(tungsort.SortSeq(t.Context(), slices.Values(records), derived[*record](t, "By", "id"), tungsort.Options{}))
	require.NoError(t, err)
	assert.Equal(t, []*record{nil, records[2], records[1], records[0]}, got)

	records[0].lock.Lock()
	assert.True(t, carried(t, records[0]).lock.TryLock())
}

func TestAnEmbeddedMarshalerDoesNotSpeakForItsStruct(t *testing.T) {
	type event struct {
		time.Time
		Name string
	}
	type host struct {
		*netip.Addr
		Port int
	}
	e, h := event{time.Unix(1, 2).UTC(), "launch"}, host{new(netip.IPv6Loopback()), 80}
	assert.Equal(t, e, carried(t, e, "Time"))
	assert.Equal(t, h, carried(t, h, "Port"))
	assert.Equal(t, host{Port: 1}, carried(t, host{Port: 1}))
}

func TestEncodingOfCarriesTheStandardLibrarysTypes(t *testing.T) {
	type record struct {
		Link   url.URL
		Amount *big.Int
		Exact  big.Float
		IP     net.IP
		Prefix netip.Prefix
		Level  slog.Level
		Name   sql.NullString
		Raw    json.RawMessage
		Wait   time.Duration
	}
	r := record{
		url.URL{Scheme: "https", Host: "example.com", Path: "/" + strings.Repeat("p", 20_000)}, big.NewInt(-1 << 62),
		*big.NewFloat(0.1).SetPrec(200), net.IP{10, 0, 0, 1}, netip.MustParsePrefix("10.0.0.0/8"),
		slog.LevelWarn, sql.NullString{String: "x", Valid: true}, json.RawMessage("{ }"), time.Hour,
	}
	back := carried(t, r, "Link.Host", "-Level", "IP", "Name.String")
	assert.Zero(t, r.Exact.Cmp(&back.Exact))
	assert.EqualValues(t, 200, back.Exact.Prec())
	back.Exact = r.Exact
	assert.Equal(t, r, back)
}

func TestATimeLosesOnlyItsMonotonicReading(t *testing.T) {
	for _, at := range []time.Time{time.Now(), {}, time.Date(-9000, 1, 1, 0, 0, 0, 1, time.UTC), time.Unix(1<<60, 0)} {
		assert.True(t, carried(t, box[time.Time]{at}).Field == at.Round(0), at)           //nolint:staticcheck // Equal would miss the location.
		assert.True(t, carried(t, box[time.Time]{at}, "-Field").Field == at.Round(0), at) //nolint:staticcheck // As above.
	}
}

// A keeper breaks the rules: its methods keep their receiver and their argument.
type keeper struct {
	data []byte
	self **keeper
	fail error
}

func (k *keeper) AppendBinary(b []byte) ([]byte, error) {
	if k.self != nil {
		*k.self = k
	}
	return append(b, k.data...), k.fail
}

func (k *keeper) UnmarshalBinary(data []byte) error {
	if string(data) == "bad" {
		return io.ErrUnexpectedEOF
	}
	k.data = data
	return nil
}

func TestAMarshalerMayKeepWhatItIsGiven(t *testing.T) {
	type record struct {
		Keepers [1]keeper
		After   string
	}
	var kept *keeper
	r := record{[1]keeper{{data: []byte("data"), self: &kept}}, "after"}
	_, err := derived[record](t).TryValue(nil, r)
	seen := *kept // before any call, which would overwrite a receiver on the stack
	require.NoError(t, err)
	assert.Zero(t, seen, "the receiver was a copy on the heap, which has been cleared")

	back := carried(t, r)
	assert.Equal(t, "data", string(back.Keepers[0].data))
	copy(back.Keepers[0].data[:cap(back.Keepers[0].data)], "a much longer text")
	assert.Equal(t, "after", back.After)
}

// A shortText points into itself.
type shortText struct {
	room [8]byte
	text []byte
}

func (s shortText) MarshalBinary() ([]byte, error) { return s.text, nil }

func (s *shortText) UnmarshalBinary(data []byte) error {
	s.text = append(s.room[:0], data...)
	return nil
}

func TestAnUnmarshaledValueMayPointIntoItself(t *testing.T) {
	type record struct {
		Own   shortText
		InMap map[int]shortText
	}
	e := derived[record](t)
	var records []record
	for _, text := range []string{"one", "two"} {
		s := shortText{text: []byte(text)}
		r, err := e.Decode(encoded(t, e, record{s, map[int]shortText{0: s, 1: {}}}))
		require.NoError(t, err)
		records = append(records, r)
	}
	assert.Equal(t, "one", string(records[0].Own.text))
	assert.Equal(t, "one", string(records[0].InMap[0].text))
}

func TestAMarshalersErrorNamesItsField(t *testing.T) {
	failure := errors.New("failure")
	type order struct {
		ID    int
		Items []box[keeper]
	}
	s := openTyped(t, derived[order](t, "ID"), tungsort.Options{})
	err := s.Add(order{Items: []box[keeper]{{}, {keeper{fail: failure}}}})
	require.ErrorIs(t, err, failure)
	assert.EqualError(t, err, "encoding order.Items[1].Field: failure")

	require.NoError(t, s.Add(order{Items: []box[keeper]{{keeper{data: []byte("bad")}}}}))
	it, err := s.Sorted()
	require.NoError(t, err)
	require.False(t, it.Next())
	assert.ErrorIs(t, it.Err(), io.ErrUnexpectedEOF)
	assert.ErrorContains(t, it.Err(), "decoding order.Items[0].Field: ")
}

func TestEncodingOfAllocatesNothingOnTheWayIn(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector makes a sync.Pool forget at random")
	}
	type record struct {
		Name   *string
		At     time.Time
		Keeper keeper
		Nested map[int]map[string][]time.Time
	}
	at := time.Now().In(time.FixedZone("X", 1))
	r := record{new("name"), at, keeper{data: make([]byte, 200)}, map[int]map[string][]time.Time{1: {"a": {at}, "b": nil}, 2: {}}}
	e, buf := derived[record](t, "Name", "At"), make([]byte, 0, 1000)
	var err error
	assert.Zero(t, testing.AllocsPerRun(100, func() { _, err = e.TryValue(e.Key(buf, r), r) }))
	assert.NoError(t, err)
}

func TestEncodingOfNamesWhatItCannotCarry(t *testing.T) {
	type item struct{ OnSale func() }
	type order struct{ Items map[string][]*item }
	type hidden struct{ done chan int } //nolint:unused // Only reflection sees it.
	type tagged struct {
		A int `tungsort:"key"`
	}
	type amount big.Int // which has none of big.Int's methods
	for want, err := range map[string]error{
		"order.Items[][].OnSale: cannot carry the type func()":  refusal[*order](),
		"hidden.done: cannot carry the type chan int":           refusal[hidden](),
		".Field: cannot carry the type interface {}":            refusal[box[any]](),
		".Field: cannot carry the type error":                   refusal[box[error]](),
		".Field[key]: cannot carry the type fmt.Stringer":       refusal[box[map[fmt.Stringer]int]](),
		".Field: cannot carry the type sync.Mutex":              refusal[box[sync.Mutex]](),
		".Field: cannot carry the type time.Location":           refusal[box[*time.Location]](),
		".Field: cannot carry the type unique.Handle[string]":   refusal[box[unique.Handle[string]]](),
		"whose fields are private to package math/big; wrap it": refusal[box[amount]](),
		`tagged.A: unknown tag "key"`:                           refusal[tagged](),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestEncodingOfNamesABadKey(t *testing.T) {
	type left struct{ ID, Left int }
	type right struct{ ID int }
	type endless *endless
	type record struct {
		left
		right
		At      time.Time
		Tags    []string
		Client  netip.Addr
		Phase   complex128
		Endless endless
		Cache   int `tungsort:"-"`
	}
	for key, want := range map[string]string{
		"Nope":        `has no field "Nope", or embeds more than one; it has [left Left right At Tags Client Phase Endless]`,
		"ID":          `has no field "ID"`,
		"":            `has no field ""`,
		"--At":        `has no field "-At"`,
		"left.":       `has no field ""`,
		"At.wall":     "time.Time has no fields to sort by",
		"Client.addr": "the field addr of netip.Addr is not carried",
		"Cache":       "the field Cache of tungsort_test.record is not carried",
		"Tags":        "the type []string has no order",
		"Client":      "the type netip.Addr has no order",
		"Phase":       "the type complex128 has no order",
		"Endless":     "has no order",
		"right":       "has no order",
		"-left.Left":  "an earlier key names the same field",
	} {
		err := refusal[record]("Left", key)
		assert.ErrorContains(t, err, fmt.Sprintf("key %q: ", key))
		assert.ErrorContains(t, err, want)
	}
	assert.ErrorContains(t, refusal[int]("X"), "int has no fields")
	_, err := tungsort.NewTyped(t.Context(), derived[record](t), tungsort.Options{})
	assert.ErrorContains(t, err, "Key", "without keys, the caller must set one")
}

type node struct {
	Data     []byte
	Next     *node
	Children []node
	Named    map[int]node
}

func list(length int) (first *node) {
	for range length {
		first = &node{Next: first}
	}
	return first
}

func TestAValueThatContainsItselfIsRefusedQuickly(t *testing.T) {
	data := make([]byte, 1<<20) // Were it written until the depth ran out, the error would be about its size.
	ring := list(100)
	last := ring
	for last.Next != nil {
		last = last.Next
	}
	last.Data, last.Next = data, ring.Next.Next.Next
	bySlice, byMap := node{Data: data, Children: make([]node, 1)}, node{Data: data, Named: map[int]node{}}
	bySlice.Children[0], byMap.Named[0] = bySlice, byMap

	e := derived[node](t)
	for field, cyclic := range map[string]node{".Next": *ring, ".Children[0]": bySlice, ".Named[]": byMap} {
		_, err := e.TryValue(nil, cyclic)
		require.ErrorContains(t, err, ": the value contains itself")
		assert.ErrorContains(t, err, field)
	}

	// Neither a target that is shared nor a shorter slice of the same array is a cycle.
	shared, siblings := list(3), make([]node, 2)
	siblings[1] = node{Next: shared, Children: siblings[:1]}
	acyclic := node{Next: shared, Children: siblings}
	assert.Equal(t, acyclic, carried(t, acyclic))
}

func TestNestingHasALimit(t *testing.T) {
	length := 0
	for n := carried(t, list(10_000)); n != nil; n = n.Next {
		length++
	}
	assert.Equal(t, 10_000, length)
	_, err := derived[*node](t).TryValue(nil, list(10_001))
	require.ErrorContains(t, err, ".Next: the value is nested more than 10000 deep")
	assert.Less(t, len(err.Error()), 400)
}

func TestMapsWithUnusualKeys(t *testing.T) {
	nans := map[float64]int{}
	for i := range 20 {
		nans[math.NaN()] = i
	}
	e := derived[map[float64]int](t)
	_, first := encoded(t, e, nans)
	_, second := encoded(t, e, carried(t, nans))
	assert.Equal(t, first, second)
	assert.Len(t, carried(t, map[*int]bool{new(1): true, new(1): true, nil: false}), 3)

	now := time.Now()
	times := derived[box[map[time.Time]int]](t)
	_, err := times.Decode(encoded(t, times, box[map[time.Time]int]{map[time.Time]int{now: 1, now.Round(0): 2}}))
	assert.ErrorContains(t, err, ".Field: corrupt data: two keys of the map are equal")
}

func TestADerivedEncodingServesManyGoroutines(t *testing.T) {
	type record struct {
		At     time.Time
		Keeper keeper
		Counts map[int]int
	}
	e := derived[record](t, "At")
	var group sync.WaitGroup
	for id := range 4 {
		group.Go(func() {
			for i := range 300 {
				r := record{time.Unix(0, 0).In(time.FixedZone("", i)), keeper{data: []byte{byte(id)}}, map[int]int{id: i, -1: id}}
				value, err := e.TryValue(nil, r)
				assert.NoError(t, err)
				back, err := e.Decode(e.Key(nil, r), value)
				assert.NoError(t, err)
				assert.Equal(t, r, back)
			}
		})
	}
	group.Wait()
}
