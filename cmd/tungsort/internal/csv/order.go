package csv

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
)

// Check returns the reason, if any, why a record would be misread.
func (t *Table) Check(record []byte) error {
	r := t.newRow(record)
	err := t.split(&r)
	for i := 0; i < len(t.keys) && err == nil; i++ {
		if k := &t.keys[i]; !k.shuffles() {
			v := k.values()
			for err == nil && v.next(&r) {
				_, err = v.value(&r)
			}
			v.close()
		}
	}
	return err
}

// split divides a row, and checks that its fields lie under the header's columns.
func (t *Table) split(r *row) error {
	if r.separator == '\t' && !t.opts.QuotesGiven && bytes.IndexByte(r.text, '\n') >= 0 {
		t.warnOfSpan(r.text)
	}
	fields, ok := r.splitQuickly(t.needed)
	if ok && fields >= t.needed && (fields <= t.columns.count || t.columns.count == 0) {
		return nil
	}
	switch fields, filled, err := r.split(); {
	case err != nil:
		return err
	case t.columns.count > 0 && filled > t.columns.count:
		return fmt.Errorf("%s has %d fields, and the header has %d: %s; quote a field that holds the separator, or see -t and --header",
			Excerpt(r.text), fields, t.columns.count, &t.columns)
	case fields < t.needed && t.columns.count > 0:
		return fmt.Errorf("%s has no column %d; the header has %s; see -t and --header", Excerpt(r.text), t.needed, &t.columns)
	case fields < t.needed:
		return fmt.Errorf("%s has no column %d; see -t and --header", Excerpt(r.text), t.needed)
	}
	return nil
}

// WholeLine reports whether a record is its own encoding, which it never is.
func (*Table) WholeLine() bool { return false }

// Descending reports whether encodings are to be sorted in descending order.
func (t *Table) Descending() bool { return t.opts.Reverse && !t.opts.Stable }

// Compare returns the order of two records that pass Check, as bytes.Compare does.
func (t *Table) Compare(a, b []byte) int {
	x := t.newRow(a)
	y := t.newRow(b)
	for i := range t.keys {
		if c := t.compareKey(&t.keys[i], &x, &y); c != 0 {
			return c
		}
	}
	switch {
	case t.opts.Stable:
		return 0
	case t.opts.Reverse:
		return bytes.Compare(b, a)
	}
	return bytes.Compare(a, b)
}

func (t *Table) compareKey(k *key, x, y *row) (c int) {
	if k.shuffles() {
		return t.opts.Order.CompareFields(k.wholeText(x), k.wholeText(y), k.Modifiers)
	}
	v, w := k.values(), k.values()
	for c == 0 {
		hasA, hasB := v.next(x), w.next(y)
		if !hasA || !hasB {
			c = cmp.Compare(k.presence(hasA), k.presence(hasB))
			break
		}
		a, _ := v.value(x)
		b, _ := w.value(y)
		if k.typed && (len(a) == 0 || len(b) == 0) {
			c = cmp.Compare(k.presence(len(a) > 0), k.presence(len(b) > 0))
		} else {
			c = t.opts.Order.CompareFields(a, b, k.Modifiers)
		}
	}
	v.close()
	w.close()
	return c
}

// presence returns a byte that puts a missing field or an empty number or time before
// any other, or after any other in reverse.
func (k *key) presence(present bool) byte {
	if present != k.Reverse {
		return 1
	}
	return 0
}

// Encode turns a record into a key that sorts as the record does, and a value. It
// writes only into buf, and fails if that is too small or the record fails Check.
//
// The record is held once. Where whole records break ties, it ends the key and the
// value is its offset. Otherwise it is the value.
func (t *Table) Encode(buf, record []byte) (key, value []byte, ok bool) {
	r := t.newRow(record)
	room := len(buf) - len(record) - binary.MaxVarintLen32
	if room < 0 || t.split(&r) != nil {
		return nil, nil, false
	}
	key = buf[:0:room]
	for i := range t.keys {
		if key, ok = t.appendKey(key, &t.keys[i], &r); !ok {
			return nil, nil, false
		}
	}
	if t.opts.Stable {
		return key, record, true
	}
	if t.Descending() { // which is for the whole records alone
		for i := range key {
			key[i] = ^key[i]
		}
	}
	offset := len(key)
	key = append(buf[:offset], record...)
	return key, binary.AppendUvarint(key[len(key):], uint64(offset)), true
}

// appendKey stays within dst's capacity, and reports whether it could.
func (t *Table) appendKey(dst []byte, k *key, r *row) (_ []byte, ok bool) {
	if k.shuffles() {
		return t.opts.Order.AppendField(dst, k.wholeText(r), k.Modifiers)
	}
	// Rows differ in length, so a key with no last column says where it ends.
	open := k.EndField == keys.LineEnd
	v := k.values()
	defer v.close()
	for v.next(r) {
		text, err := v.value(r)
		if err != nil || len(dst) == cap(dst) {
			return nil, false
		}
		present := len(text) > 0 || !k.typed
		if open || k.typed {
			dst = append(dst, k.presence(present))
		}
		if present {
			if dst, ok = t.opts.Order.AppendField(dst, text, k.Modifiers); !ok {
				return nil, false
			}
		}
	}
	if open {
		if len(dst) == cap(dst) {
			return nil, false
		}
		dst = append(dst, k.presence(false))
	}
	return dst, true
}

// AppendLine appends the record that Encode made a key and value of.
func (t *Table) AppendLine(dst, key, value []byte) []byte {
	if t.opts.Stable {
		return append(dst, value...)
	}
	offset, _ := binary.Uvarint(value)
	return append(dst, key[offset:]...)
}
