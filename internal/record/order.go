package record

import (
	"bytes"
	"cmp"
	"math"

	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/radix"
)

// An Order compares records for a merge. Each entry has a rank, and the lesser
// rank comes first; only equal ranks need a look at the keys.
//
// A plain rank is the prefix, mapped so that unsigned order is right. Byte keys
// without nulls get a coded rank instead: see [Order.Code].
type Order struct {
	insorter.Order
	// Coded says that ranks are offset-value codes.
	Coded bool
	flip  uint64
}

// NewOrder wraps a valid order.
func NewOrder(o insorter.Order) Order {
	return Order{
		Order: o,
		Coded: o.By == insorter.ByKey && o.Nulls == insorter.NoNulls,
		flip:  radix.Order{Signed: o.Signed, Descending: o.Descending}.Rank(0),
	}
}

// Rank returns a record's plain rank.
func (o *Order) Rank(prefix uint64, null bool) uint64 {
	switch {
	case !null:
		return prefix ^ o.flip
	case o.Nulls == insorter.NullsFirst:
		return 0
	}
	return math.MaxUint64
}

// RankPrefixes replaces the prefix that stands in each entry by its rank. The code
// of a segment's first record is never read.
func (o *Order) RankPrefixes(s Segment) {
	if !o.Coded {
		for at := CountSize; at < len(s) && (o.flip != 0 || o.Nulls != insorter.NoNulls); {
			e := Entry(s[at:])
			e.SetRank(o.Rank(e.Rank(), Payload(e[EntryHeader:]).Null()))
			at += e.Size()
		}
		return
	}
	var prevPrefix uint64
	for prev, at := CountSize, CountSize; at < len(s); {
		e := Entry(s[at : at+EntryHeader+PayloadHeader])
		prefix := e.Rank()
		code, ok := o.QuickCode(prevPrefix, prefix, Payload(e[EntryHeader:]).KeyLen())
		if !ok {
			code = o.Code(Payload(s[prev+EntryHeader:]).Key(), Payload(s[at+EntryHeader:]).Key())
		}
		e.SetRank(code)
		prevPrefix, prev, at = prefix, at, at+e.Size()
	}
}

// Unpack takes an entry apart.
func (o *Order) Unpack(e Entry) Record {
	p := e.Payload()
	r := Record{Key: p.Key(), Value: p.Value(), Null: p.Null()}
	switch {
	case r.Null:
	case o.By == insorter.ByKey:
		r.Prefix = keys.Prefix(r.Key)
	default:
		r.Prefix = e.Rank() ^ o.flip
	}
	return r
}

// CompareRecords is the whole order, with no help from ranks.
func (o *Order) CompareRecords(a, b *Record) int {
	if c := cmp.Compare(o.Rank(a.Prefix, a.Null), o.Rank(b.Prefix, b.Null)); c != 0 {
		return c
	}
	return o.breakTie(a.Key, b.Key, a.Null, b.Null)
}

// BreakTie compares two records whose plain ranks are equal.
func (o *Order) BreakTie(a, b Payload) int { return o.breakTie(a.Key(), b.Key(), a.Null(), b.Null()) }

func (o *Order) breakTie(a, b []byte, aNull, bNull bool) int {
	if aNull != bNull {
		if aNull == (o.Nulls == insorter.NullsFirst) {
			return -1
		}
		return 1
	}
	if o.Descending {
		a, b = b, a
	}
	switch {
	case o.By == insorter.ByComparator:
		return o.Compare(a, b)
	case o.By == insorter.ByKey && !aNull:
		return bytes.Compare(a, b)
	}
	return 0
}
