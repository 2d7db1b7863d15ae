// Package keys orders lines as GNU sort does in the C locale, in two ways that
// agree: by comparing two lines, and by encoding a line as bytes to sort by.
package keys

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
)

// Options are the command's ordering options.
type Options struct {
	Keys       []string  // each -k
	Separators []string  // each -t
	Global     Modifiers // for the whole line, and for keys with none of their own
	Stable     bool      // lines with equal keys are equal, and not compared whole
	Seed       uint64    // chooses the order of R
	Times      bool      // allows the modifier t, whose fields the caller reads

	// OmitIntegers lets Encode leave out a line that is only an integer. The
	// caller must then read records with AppendLine, not Line.
	OmitIntegers bool
}

// An Order is an order of lines. Any goroutine may call it, and no comparison or
// encoding allocates.
type Order struct {
	given      []Key // each -k
	keys       []Key // those that are compared before whole lines
	global     Modifiers
	separator  int // a byte, or blanks
	seed       uint64
	reverse    bool
	lastResort bool // whole lines break ties
	integers   bool // see integer.go
}

// New parses the options.
func New(opts Options) (*Order, error) {
	separator, err := parseSeparator(opts.Separators)
	if err != nil {
		return nil, err
	}
	o := &Order{global: opts.Global, separator: separator, seed: opts.Seed, reverse: opts.Global.Reverse}
	for _, spec := range opts.Keys {
		k, err := parseKey(spec)
		if k.Time && !opts.Times {
			err = errors.New("the modifier t is for a column of a CSV file, so it needs --csv")
		}
		k.Modifiers = cmp.Or(k.Modifiers, opts.Global)
		if err = cmp.Or(err, k.validate()); err != nil {
			return nil, fmt.Errorf("key %q: %w", spec, err)
		}
		o.given, o.keys = append(o.given, k), append(o.keys, k.simplified(separator))
	}
	if len(o.keys) == 0 {
		if err := opts.Global.validate(); err != nil {
			return nil, err
		}
		o.keys = []Key{{EndField: LineEnd, Modifiers: opts.Global}}
	}
	first := o.keys[0]
	// A first key that is the line's own bytes decides everything.
	if first == (Key{EndField: LineEnd, Modifiers: Modifiers{Reverse: first.Reverse}}) {
		o.keys, o.reverse = nil, first.Reverse
	}
	o.lastResort = !opts.Stable || len(o.keys) == 0
	o.integers = opts.OmitIntegers && len(o.keys) == 1 && first.isLeadingNumber(separator)
	return o, nil
}

// Keys returns each -k, with the global modifiers if it has none of its own. The
// caller must not change them.
func (o *Order) Keys() []Key { return o.given }

// ParseModifiers returns the modifiers that letters such as "nr" name, or the
// global ones for no letters.
func (o *Order) ParseModifiers(letters string) (Modifiers, error) {
	var m Modifiers
	err := m.Set(letters)
	m = cmp.Or(m, o.global)
	return m, cmp.Or(err, m.validate())
}

// WholeLine reports whether a line is its own encoding.
func (o *Order) WholeLine() bool { return len(o.keys) == 0 }

// Descending reports whether the keys that Encode makes are to be sorted in
// descending order.
func (o *Order) Descending() bool { return o.reverse }

// Compare returns the order of two lines, as bytes.Compare does.
func (o *Order) Compare(a, b []byte) int {
	for i := range o.keys {
		k := &o.keys[i]
		// Text is decided just past the shorter line, so a long line that waits
		// in a merge is not scanned to its key's end again and again.
		most := min(len(a), len(b)) + 1
		if k.IsNumeric() || k.Month || k.Random || k.Version || k.ignoresBytes() {
			most = max(len(a), len(b))
		}
		if c := o.compareValues(k.find(a, o.separator, most), k.find(b, o.separator, most), &k.Modifiers); c != 0 {
			return c
		}
	}
	switch {
	case !o.lastResort:
		return 0
	case o.reverse:
		return bytes.Compare(b, a)
	}
	return bytes.Compare(a, b)
}

// Encode turns a line into a record whose key sorts as the line does and from
// which AppendLine recovers it. It writes only into buf, and reports whether that
// was large enough; the record is no larger than buf.
//
// The record holds the line at most once. Where whole lines break ties, it ends
// the key and the value is its offset. Otherwise the line is the value.
func (o *Order) Encode(buf, line []byte) (key, value []byte, ok bool) {
	if o.integers {
		return o.encodeInteger(buf, line)
	}
	room := len(buf) - len(line) - maxOffsetLen
	if room < 0 {
		return nil, nil, false
	}
	key = buf[:0]
	for i := range o.keys {
		k := &o.keys[i]
		start := len(key)
		if key, ok = o.appendValue(key, k.find(line, o.separator, len(line)), &k.Modifiers, room-start); !ok {
			return nil, nil, false
		}
		if k.Reverse != o.reverse {
			invert(key[start:])
		}
	}
	if !o.lastResort {
		return key, line, true
	}
	key, value = appendTieBreaker(key, line)
	return key, value, true
}

const maxOffsetLen = 8

// appendTieBreaker ends a key with its line, and puts the line's offset after it.
func appendTieBreaker(encoded, line []byte) (key, value []byte) {
	key = append(encoded, line...)
	return key, appendBigEndian(key[len(key):], uint64(len(encoded)))
}

// AppendLine appends the line of a record that Encode made, which takes at most
// len(key)+len(value)+15 bytes.
func (o *Order) AppendLine(dst, key, value []byte) []byte {
	switch {
	case o.integers && len(value) == 0:
		return o.appendInteger(dst, key)
	case o.integers && !o.lastResort && bytes.Equal(value, emptyLineValue):
		return dst
	}
	return append(dst, o.Line(key, value)...)
}

// Line returns the line of a record that Encode made without OmitIntegers.
func (o *Order) Line(key, value []byte) []byte {
	if !o.lastResort {
		return value
	}
	offset := 0
	for _, b := range value {
		offset = offset<<8 | int(b)
	}
	return key[offset:]
}
