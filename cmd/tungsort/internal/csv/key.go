package csv

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
)

// A key is one or more neighbouring columns, which are compared one by one.
type key struct {
	keys.Key
	opts  *Options
	typed bool // it is a number or a time
}

// values walks through the fields of one key in one row.
//
// A value is a field's text as it stands between quotes, with each quote doubled
// and with LF for a line break. Doubling keeps the order of texts, and so almost
// every value is a part of the row, not a copy. The values of numbers and times are
// in typed.go.
type values struct {
	key        *key
	column     int
	start, end int     // of the current field in the row
	rewritten  *[]byte // from the pool, once a value has needed it
}

var rewrites = sync.Pool{New: func() any { return new([]byte) }}

func (k *key) values() values { return values{key: k, column: k.StartField - 1} }

// next moves to the key's next field, and reports whether there is one.
func (v *values) next(r *row) bool {
	k := v.key
	switch {
	case v.column < k.StartField:
		v.start, v.end = r.field(k.StartField)
	case v.column == k.EndField || v.end == len(r.text):
		return false
	default:
		v.start = v.end + 1
		v.end = r.fieldEnd(v.start)
	}
	v.column++
	return true
}

// value returns the current field's value, which lasts until the next call.
func (v *values) value(r *row) ([]byte, error) {
	text, err := v.text(r)
	switch {
	case err != nil || !v.key.typed:
		return text, err
	case v.key.Time:
		return v.time(trimBlanks(text))
	}
	return v.number(trimBlanks(text))
}

// text returns the current field's value as text.
func (v *values) text(r *row) ([]byte, error) {
	k := v.key
	text, quoted := r.unquote(r.text[v.start:v.end])
	if quoted && bytes.IndexByte(text, '\r') >= 0 || !quoted && !r.bare && bytes.IndexByte(text, quote) >= 0 {
		if !quoted && trimBlanks(text)[0] == quote {
			return nil, fmt.Errorf("column %d, %s, has a blank before its quote, which makes the quote a part of the key", v.column+1, Excerpt(text))
		}
		text = v.rewrite(text, quoted)
	}
	for _, null := range k.opts.Nulls {
		if string(trimBlanks(text)) == null {
			return nil, nil
		}
	}
	if k.StartChar > 0 || k.EndChar > 0 {
		text = v.cut(text)
	}
	return text, nil
}

// spare returns an empty buffer for a value that is not a part of the row. What is appended to it
// goes through keep.
func (v *values) spare() []byte {
	if v.rewritten == nil {
		v.rewritten = rewrites.Get().(*[]byte)
	}
	return (*v.rewritten)[:0]
}

// keep lets later values use a buffer that may have grown.
func (v *values) keep(value []byte) []byte {
	*v.rewritten = value
	return value
}

func (v *values) rewrite(text []byte, quoted bool) []byte {
	out := v.spare()
	for i, c := range text {
		switch {
		case c == quote && !quoted:
			out = append(out, quote, quote)
		case c != '\r' || i+1 == len(text) || text[i+1] != '\n':
			out = append(out, c)
		}
	}
	return v.keep(out)
}

// close gives back what the values were rewritten in.
func (v *values) close() {
	if v.rewritten != nil {
		rewrites.Put(v.rewritten)
	}
}

// cut applies the key's byte positions to its first and last fields.
func (v *values) cut(text []byte) []byte {
	k, start, end := v.key, 0, len(text)
	if v.column == k.StartField {
		start = k.advance(text, k.StartChar, k.SkipStartBlanks)
	}
	if v.column == k.EndField && k.EndChar > 0 {
		end = k.advance(text, k.EndChar, k.SkipEndBlanks)
	}
	return text[start:max(start, end)]
}

// advance returns the offset in a value that is so many bytes into its text.
func (k *key) advance(value []byte, count int, afterBlanks bool) (i int) {
	for afterBlanks && i < len(value) && isBlank(value[i]) {
		i++
	}
	for ; count > 0 && i < len(value); count-- {
		if value[i] == quote && !k.opts.NoQuotes {
			i++
		}
		i++
	}
	return i
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func trimBlanks(text []byte) []byte {
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isBlank(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// shuffles reports whether the key is several columns in random order. Field by
// field, that would keep together the records that share the first, so the columns
// are taken as one text.
func (k *key) shuffles() bool { return k.Random && k.EndField != k.StartField }

func (k *key) wholeText(r *row) []byte {
	start, _ := r.field(k.StartField)
	end := len(r.text)
	if k.EndField != keys.LineEnd {
		_, end = r.field(k.EndField)
	}
	return r.text[start:end]
}
