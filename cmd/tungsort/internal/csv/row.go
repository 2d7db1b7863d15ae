package csv

import (
	"bytes"
	"fmt"
	"math/bits"
)

const quote = '"'

// InQuotes reports whether text, which starts a line, ends inside a quoted field,
// given whether it starts inside one.
//
// It reads backwards, run of quotes by run, and seldom needs more than the last:
//
//   - An even run changes nothing. It is escaped quotes, an empty field or text.
//   - An odd run after a separator or a line break opens a field or closes one.
//   - An odd run after anything else closes a field or is text, as in 5". Either
//     way what follows it is outside quotes, whatever came before.
func (t *Table) InQuotes(text []byte, inside bool) bool {
	flipped := false
	for {
		last := lastQuote(text)
		if last < 0 {
			return inside != flipped
		}
		first := last
		for first > 0 && text[first-1] == quote {
			first--
		}
		if odd := (last-first)%2 == 0; odd {
			if first > 0 && text[first-1] != t.opts.Separator && text[first-1] != '\n' {
				return flipped
			}
			flipped = !flipped
		}
		text = text[:first]
	}
}

// lastQuote is bytes.LastIndexByte for a quote, 64 bytes at a time.
func lastQuote(text []byte) int {
	for end := len(text); end > 0; end -= 64 {
		start := max(end-64, 0)
		quotes, _ := findBoth(text[start:end], quote)
		if quotes <<= 64 - (end - start); quotes != 0 {
			return end - 1 - bits.LeadingZeros64(quotes)
		}
	}
	return -1
}

// A row is a record being divided into fields. It remembers where the first ones
// start, where the keys of most files are.
type row struct {
	text      []byte // without a CR at its end
	separator byte
	bare      bool // a quote is text
	starts    [16]int32
	known     int // the last of starts that is set
}

func (t *Table) newRow(record []byte) row {
	return row{text: trimCR(record), separator: t.opts.Separator, bare: t.opts.NoQuotes}
}

// opensQuote reports whether some text starts with a quote that is not itself text.
func (r *row) opensQuote(text []byte) bool { return len(text) > 0 && text[0] == quote && !r.bare }

// fieldEnd returns the end of the field that starts at start. After a quoted field
// that is malformed, there is neither a separator nor the end of the text.
func (r *row) fieldEnd(start int) int {
	text := r.text
	if !r.opensQuote(text[start:]) {
		if n := bytes.IndexByte(text[start:], r.separator); n >= 0 {
			return start + n
		}
		return len(text)
	}
	for i := start + 1; ; i++ {
		n := bytes.IndexByte(text[i:], quote)
		if n < 0 {
			return start
		}
		if i += n + 1; i == len(text) || text[i] != quote {
			return i
		}
	}
}

// split finds every field, and returns how many there are, and how many up to the
// last that is not empty.
func (r *row) split() (fields, filled int, err error) {
	r.known = 0
	for start := 0; ; {
		end := r.fieldEnd(start)
		if fields++; end > start && (end-start != len(`""`) || !r.opensQuote(r.text[start:])) {
			filled = fields
		}
		if end < len(r.text) && r.text[end] != r.separator {
			return 0, 0, malformed(r.text[start:], end-start, fields)
		}
		if start = end + 1; fields < len(r.starts) {
			r.starts[fields], r.known = int32(start), fields
		}
		if end == len(r.text) {
			return fields, filled, nil
		}
	}
}

// NoQuotesAdvice ends a message about a quote.
const NoQuotesAdvice = "--no-quotes reads a quote as text"

func malformed(field []byte, end, column int) error {
	if end == 0 || bytes.Contains(field[:end], []byte{'\n'}) {
		return fmt.Errorf("unclosed quote in column %d, %s; "+NoQuotesAdvice, column, Excerpt(field))
	}
	return fmt.Errorf(`text follows the closing quote in column %d, %s; a quote inside quotes is written "", -t names a separator, and `+NoQuotesAdvice,
		column, Excerpt(field))
}

// field returns the bounds of a column's field. The row is well formed, and has it.
func (r *row) field(column int) (start, end int) {
	if column < r.known {
		return int(r.starts[column]), int(r.starts[column+1]) - 1
	}
	start = int(r.starts[r.known])
	for range column - r.known {
		start = r.fieldEnd(start) + 1
	}
	return start, r.fieldEnd(start)
}

// unquote returns what is between a field's quotes, if it has them.
func (r *row) unquote(field []byte) (text []byte, quoted bool) {
	if r.opensQuote(field) {
		return field[1 : len(field)-1], true
	}
	return field, false
}
