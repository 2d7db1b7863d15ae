package tungsort_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/sortkey"
)

// A contest is one struct with a derived encoding and a hand-written one. The hand-written
// ones take every short cut: they trust their input, repeat no key, and know that times are in UTC.
type contest[T any] struct {
	keys     []string
	byHand   tungsort.Encoding[T]
	generate func(r *rand.Rand) T
}

var contests = []struct {
	name string
	contestant
}{
	{"edge", edgeContest}, {"order", orderContest}, {"invoice", invoiceContest},
	{"request", requestContest}, {"sample", sampleContest},
}

type contestant interface {
	check(t *testing.T)
	benchmark(b *testing.B)
}

// BenchmarkEncodingOf reports nanoseconds a record by hand and derived, and their ratio:
// for the encoding's functions alone, and for a whole sort on one worker.
func BenchmarkEncodingOf(b *testing.B) {
	for _, c := range contests {
		b.Run(c.name, c.benchmark)
	}
}

func TestDerivedEncodingsSortAsHandWrittenOnesWithoutAllocating(t *testing.T) {
	for _, c := range contests {
		t.Run(c.name, c.check)
	}
}

func (c contest[T]) setUp(t testing.TB, records int) (_ tungsort.Encoding[T], values []T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range records {
		values = append(values, c.generate(r))
	}
	return derived[T](t, c.keys...), values
}

func (c contest[T]) check(t *testing.T) {
	derived, values := c.setUp(t, 1000)
	opts := tungsort.Options{Workers: 1}
	want, err := collect(tungsort.SortSeq(t.Context(), slices.Values(values), c.byHand, opts))
	require.NoError(t, err)
	got, err := collect(tungsort.SortSeq(t.Context(), slices.Values(values), derived, opts))
	require.NoError(t, err)
	require.Len(t, got, len(values))
	require.Equal(t, want, got)

	if !race.Enabled { // which makes a sync.Pool forget at random
		s, i := openTyped(t, derived, opts), 0
		require.Zero(t, testing.AllocsPerRun(len(values)-1, func() { err, i = s.Add(values[i]), i+1 }))
		require.NoError(t, err)
	}
}

func (c contest[T]) benchmark(b *testing.B) {
	derived, values := c.setUp(b, 200_000)
	b.Run("functions", func(b *testing.B) {
		few, key, value := values[:1000], []byte(nil), []byte(nil)
		c.compare(b, derived, len(few), func(e tungsort.Encoding[T]) (err error) {
			for i := 0; i < len(few) && err == nil; i++ {
				key = e.Key(key[:0], few[i])
				if value, err = e.TryValue(value[:0], few[i]); err == nil {
					_, err = e.Decode(key, value)
				}
			}
			return err
		})
	})
	b.Run("sort", func(b *testing.B) {
		opts := tungsort.Options{Manager: plainManager(b, 256<<20), Workers: 1}
		c.compare(b, derived, len(values), func(e tungsort.Encoding[T]) error {
			for _, err := range tungsort.SortSeq(b.Context(), slices.Values(values), e, opts) {
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// compare runs the two encodings in turn, so that a busy machine slows both alike.
func (c contest[T]) compare(b *testing.B, derived tungsort.Encoding[T], records int, run func(tungsort.Encoding[T]) error) {
	var took [2]time.Duration
	for b.Loop() {
		for i, e := range []tungsort.Encoding[T]{c.byHand, derived} {
			start := time.Now()
			err := run(e)
			took[i] += time.Since(start)
			require.NoError(b, err)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(took[0])/float64(b.N*records), "ns/by-hand")
	b.ReportMetric(float64(took[1])/float64(b.N*records), "ns/derived")
	b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
}

// A payload is what is left of a hand-written value.
type payload []byte

func (p *payload) take(n int) []byte {
	b := (*p)[:n]
	*p = (*p)[n:]
	return b
}

func (p *payload) word() uint64 { return binary.LittleEndian.Uint64(p.take(8)) }

func (p *payload) count() int {
	n, size := binary.Uvarint(*p)
	*p = (*p)[size:]
	return int(n)
}

func (p *payload) text() string { return string(p.take(p.count())) }

func putWord(b []byte, w uint64) []byte { return binary.LittleEndian.AppendUint64(b, w) }
func putCount(b []byte, n int) []byte   { return binary.AppendUvarint(b, uint64(n)) }
func putText(b []byte, s string) []byte { return append(putCount(b, len(s)), s...) }

func someText(r *rand.Rand, prefix string) string { return fmt.Sprint(prefix, r.IntN(1e6)) }
func someTime(r *rand.Rand) time.Time             { return time.Unix(17e8, r.Int64N(1e16)).UTC() }

// An edge is as little work as a struct can be, so it shows what a call costs.
type edge struct {
	From, To int64
	Weight   float64
}

var edgeContest = contest[edge]{
	keys: []string{"From", "To"},
	byHand: tungsort.Encoding[edge]{
		Key: func(b []byte, e edge) []byte {
			return sortkey.AppendInt64(sortkey.AppendInt64(b, e.From, sortkey.Asc), e.To, sortkey.Asc)
		},
		TryValue: func(b []byte, e edge) ([]byte, error) { return putWord(b, math.Float64bits(e.Weight)), nil },
		Decode: func(key, value []byte) (edge, error) {
			d, p := sortkey.NewDecoder(key), payload(value)
			return edge{d.Int64(sortkey.Asc), d.Int64(sortkey.Asc), math.Float64frombits(p.word())}, nil
		},
	},
	generate: func(r *rand.Rand) edge { return edge{r.Int64N(1e7), r.Int64N(1e7), r.Float64()} },
}

type shopOrder struct {
	ID       int64
	Customer string
	Total    float64
	Placed   time.Time
	Items    int
	Note     string
}

var orderContest = contest[shopOrder]{
	keys: []string{"Customer", "-Total"},
	byHand: tungsort.Encoding[shopOrder]{
		Key: func(b []byte, o shopOrder) []byte {
			return sortkey.AppendFloat64(sortkey.AppendString(b, o.Customer, sortkey.Asc), o.Total, sortkey.Desc)
		},
		TryValue: func(b []byte, o shopOrder) ([]byte, error) {
			b = putWord(putWord(putWord(b, uint64(o.ID)), uint64(o.Placed.UnixNano())), uint64(o.Items))
			return putText(b, o.Note), nil
		},
		Decode: func(key, value []byte) (shopOrder, error) {
			d, p := sortkey.NewDecoder(key), payload(value)
			return shopOrder{
				Customer: d.String(sortkey.Asc), Total: d.Float64(sortkey.Desc),
				ID: int64(p.word()), Placed: time.Unix(0, int64(p.word())).UTC(), Items: int(p.word()), Note: p.text(),
			}, nil
		},
	},
	generate: func(r *rand.Rand) shopOrder {
		return shopOrder{r.Int64(), someText(r, "Customer#"), r.Float64() * 1000, someTime(r), r.IntN(9), someText(r, "leave it at door ")}
	},
}

// An invoice has a nested key, a pointer and a slice of structs.
type invoice struct {
	Number   int64
	Address  struct{ City, Street string }
	Discount *float64
	Lines    []invoiceLine
}

type invoiceLine struct {
	Article      string
	Count, Cents int64
}

var invoiceContest = contest[invoice]{
	keys: []string{"Address.City", "Number"},
	byHand: tungsort.Encoding[invoice]{
		Key: func(b []byte, v invoice) []byte {
			return sortkey.AppendInt64(sortkey.AppendString(b, v.Address.City, sortkey.Asc), v.Number, sortkey.Asc)
		},
		TryValue: func(b []byte, v invoice) ([]byte, error) {
			b = putText(b, v.Address.Street)
			if v.Discount == nil {
				b = append(b, 0)
			} else {
				b = putWord(append(b, 1), math.Float64bits(*v.Discount))
			}
			b = putCount(b, len(v.Lines))
			for _, l := range v.Lines {
				b = putWord(putWord(putText(b, l.Article), uint64(l.Count)), uint64(l.Cents))
			}
			return b, nil
		},
		Decode: func(key, value []byte) (v invoice, _ error) {
			d, p := sortkey.NewDecoder(key), payload(value)
			v.Address.City, v.Number, v.Address.Street = d.String(sortkey.Asc), d.Int64(sortkey.Asc), p.text()
			if p.take(1)[0] == 1 {
				v.Discount = new(math.Float64frombits(p.word()))
			}
			v.Lines = make([]invoiceLine, p.count())
			for i := range v.Lines {
				v.Lines[i] = invoiceLine{p.text(), int64(p.word()), int64(p.word())}
			}
			return v, nil
		},
	},
	generate: func(r *rand.Rand) (v invoice) {
		v.Number, v.Address.City, v.Address.Street = r.Int64(), someText(r, "City "), someText(r, "High Street ")
		if r.IntN(2) == 0 {
			v.Discount = new(r.Float64())
		}
		for range 1 + r.IntN(5) {
			v.Lines = append(v.Lines, invoiceLine{someText(r, "SKU-"), r.Int64N(10), r.Int64N(1e5)})
		}
		return v
	},
}

// A request has a time as its key, and a field that marshals itself.
type request struct {
	At     time.Time
	Trace  [16]byte
	Client netip.Addr
	Path   string
	Status int
}

var requestContest = contest[request]{
	keys: []string{"-At"},
	byHand: tungsort.Encoding[request]{
		Key: func(b []byte, v request) []byte { return sortkey.AppendTime(b, v.At, sortkey.Desc) },
		TryValue: func(b []byte, v request) ([]byte, error) {
			return v.Client.AppendBinary(putWord(putText(append(b, v.Trace[:]...), v.Path), uint64(v.Status)))
		},
		Decode: func(key, value []byte) (request, error) {
			p := payload(value)
			v := request{At: sortkey.NewDecoder(key).Time(sortkey.Desc), Trace: [16]byte(p.take(16)), Path: p.text(), Status: int(p.word())}
			err := v.Client.UnmarshalBinary(p)
			return v, err
		},
	},
	generate: func(r *rand.Rand) request {
		client := netip.AddrFrom4([4]byte{10, 0, byte(r.Int()), byte(r.Int())})
		return request{someTime(r), [16]byte(putWord(putWord(nil, r.Uint64()), r.Uint64())), client, someText(r, "/api/v1/items/"), 200}
	},
}

// A sample has a map, which both encodings write in a fixed order.
type sample struct {
	Metric string
	Labels map[string]string
	Values []float64
}

var sampleContest = contest[sample]{
	keys: []string{"Metric"},
	byHand: tungsort.Encoding[sample]{
		Key: func(b []byte, v sample) []byte { return sortkey.AppendString(b, v.Metric, sortkey.Asc) },
		TryValue: func(b []byte, v sample) ([]byte, error) {
			names := make([]string, 0, 8)
			for name := range v.Labels {
				names = append(names, name)
			}
			slices.Sort(names)
			b = putCount(b, len(names))
			for _, name := range names {
				b = putText(putText(b, name), v.Labels[name])
			}
			for _, f := range v.Values {
				b = putWord(b, math.Float64bits(f))
			}
			return b, nil
		},
		Decode: func(key, value []byte) (sample, error) {
			p := payload(value)
			n := p.count()
			v := sample{Metric: sortkey.NewDecoder(key).String(sortkey.Asc), Labels: make(map[string]string, n)}
			for range n {
				name := p.text()
				v.Labels[name] = p.text()
			}
			v.Values = make([]float64, len(p)/8)
			for i := range v.Values {
				v.Values[i] = math.Float64frombits(p.word())
			}
			return v, nil
		},
	},
	generate: func(r *rand.Rand) sample {
		labels := map[string]string{"host": someText(r, "node-"), "job": someText(r, "api-"), "zone": someText(r, "eu-")}
		return sample{someText(r, "http_requests_"), labels, []float64{r.Float64(), r.Float64(), r.Float64(), r.Float64()}}
	},
}
