// Package csv orders the records of CSV files by their unquoted fields, and leaves
// their bytes as they are.
//
// Records follow RFC 4180, with any separator and with LF or CRLF. As in
// spreadsheets, a quote opens a quoted field only at the field's start, so the one
// in 5" is text. Here a record has lost its LF, and keeps its CR if it had one.
package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
)

// Options describe a Table.
type Options struct {
	Order   *keys.Order // gives each -k, and the ways to order a field
	Named   []NamedKey
	Stable  bool // records with equal keys are equal, and not compared whole
	Reverse bool // of whole records

	Separator    byte
	NoQuotes     bool     // a quote is text
	Nulls        []string // fields that count as empty
	DecimalComma bool     // numbers are written as 1.234,5
	TimeFormat   string   // as for strftime; ISO 8601 is read too

	// These say that the user chose an option. Only a default is doubted, with an error or a
	// warning, when the file does not seem to suit it.
	SeparatorGiven, HeaderGiven, QuotesGiven, DecimalGiven bool
	// Warn is told of what looks like a mistake, but has a meaning. Any goroutine may call it.
	Warn func(message string)
}

// A NamedKey is a --by.
type NamedKey struct {
	Spec  string // NAME[:MODIFIERS]
	After int    // how many of the order's keys come before it
}

// A Table is the form and the order of some CSV files. It learns the form from the start of
// the first, through SetSeparator, SetHeader and Examine in that order, where they apply. From
// then on any goroutine may call it.
type Table struct {
	opts      Options
	keys      []key
	needed    int     // fields that a record must have to hold every key
	columns   columns // none without a header
	oneColumn bool    // so an empty line is a record
	// title is the header's text, if that has one name and then empty fields, and was not chosen.
	title string

	spanWarning sync.Once
}

// New returns a table.
func New(opts Options) (*Table, error) {
	if err := checkSeparator(opts.Separator); err != nil {
		return nil, err
	}
	opts.Nulls = slices.Clone(opts.Nulls)
	for i, null := range opts.Nulls { // as values have them
		if opts.Nulls[i] = string(trimBlanks([]byte(null))); !opts.NoQuotes {
			opts.Nulls[i] = strings.ReplaceAll(opts.Nulls[i], `"`, `""`)
		}
	}
	t := &Table{opts: opts}
	numbered := opts.Order.Keys()
	if len(numbered)+len(opts.Named) == 0 {
		global, err := opts.Order.ParseModifiers("")
		if err != nil {
			return nil, err
		}
		numbered = []keys.Key{{EndField: keys.LineEnd, Modifiers: global}}
	}
	for _, k := range numbered {
		if k.EndField != keys.LineEnd && k.EndField < k.StartField {
			return nil, fmt.Errorf("a key starts in column %d, and ends before it", k.StartField+1)
		}
		t.addKey(len(t.keys), k)
	}
	return t, nil
}

func checkSeparator(separator byte) error {
	if strings.IndexByte("\"\r\n", separator) >= 0 {
		return fmt.Errorf("%q cannot separate the fields of a CSV file", separator)
	}
	return nil
}

func (t *Table) addKey(position int, k keys.Key) {
	if (k.IsNumeric() || k.Month || k.Time) && k.EndField != k.StartField { // these read one value
		k.EndField, k.EndChar = k.StartField, 0
	}
	k.Fold = k.Fold && !k.Time // whose bytes are no letters
	t.keys = slices.Insert(t.keys, position, key{Key: k, opts: &t.opts, typed: k.IsNumeric() || k.Time})
	t.needed = max(t.needed, k.StartField+1, k.EndField+1)
}

// Mark is the byte order mark of UTF-8.
const Mark = "\ufeff"

// SkipMark returns what follows a byte order mark, if a file starts with one. It
// refuses UTF-16, whose separators and line ends are two bytes.
func (t *Table) SkipMark(name string, file io.Reader) (rest io.Reader, marked bool, err error) {
	start := make([]byte, len(Mark))
	n, err := io.ReadFull(file, start)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		file = strings.NewReader("") // a terminal would wait for more
	} else if err != nil {
		return nil, false, err
	}
	text := string(start[:n])
	if text == Mark {
		return file, true, nil
	}
	// Without a mark, an ASCII character in UTF-16 still shows by its zero byte.
	unit := text[:min(n, 2)]
	if unit == "\xff\xfe" || unit == "\xfe\xff" || t.opts.Separator != 0 && strings.Contains(unit, "\x00") {
		return nil, false, fmt.Errorf("%s: line 1: it starts with %q, so it is UTF-16 or UTF-32; convert it to UTF-8, as with iconv -f UTF-16 -t UTF-8", name, unit)
	}
	return io.MultiReader(strings.NewReader(text), file), false, nil
}

// CheckLineEnds refuses the start of a file whose lines end with CR alone, which
// would be taken for one record.
func (t *Table) CheckLineEnds(start []byte) error {
	text, inside := trimCR(start), false
	for {
		line, rest, found := bytes.Cut(text, []byte{'\r'})
		if !found {
			return nil
		}
		if inside = !t.opts.NoQuotes && t.InQuotes(line, inside); !inside {
			return fmt.Errorf(`%s ends with CR alone, not LF or CRLF; convert the file, as with tr '\r' '\n'`, Excerpt(line))
		}
		text = rest
	}
}

// SeparatorLine returns the separator that a line such as "sep=;" names, if it is one. Excel
// reads that as a file's first line.
func SeparatorLine(line []byte) (separator byte, ok bool) {
	const start = "sep="
	if line = trimCR(line); len(line) == len(`"sep=;"`) && line[0] == quote && line[len(line)-1] == quote {
		line = line[1 : len(line)-1]
	}
	if len(line) != len(start)+1 || !bytes.EqualFold(line[:len(start)], []byte(start)) {
		return 0, false
	}
	return line[len(start)], true
}

// SetSeparator takes the separator that the first file names for itself.
func (t *Table) SetSeparator(separator byte) error {
	if t.opts.SeparatorGiven {
		return t.MatchSeparator(separator)
	}
	t.opts.Separator, t.opts.SeparatorGiven = separator, true
	return checkSeparator(separator)
}

// MatchSeparator checks that the separator that a file names is the one in use.
func (t *Table) MatchSeparator(separator byte) error {
	if separator != t.opts.Separator {
		return fmt.Errorf("it names the separator %q, but -t or the first file has set %q", separator, t.opts.Separator)
	}
	return nil
}

// Continues returns the function that says where records end, as lines.Format has it.
func (t *Table) Continues() func(text []byte, continued bool) bool {
	if t.opts.NoQuotes {
		return nil
	}
	return t.InQuotes
}

// Blank reports whether a line is empty, or has only blanks that separate no fields.
func (t *Table) Blank(line []byte) bool {
	for _, c := range line {
		if c > ' ' || c == t.opts.Separator || !isBlank(c) && c != '\r' {
			return false
		}
	}
	return true
}

// Skips reports whether a line below the header is passed over. A blank one is, unless the
// table has one column: there it is how an empty field is written.
func (t *Table) Skips(line []byte) bool { return !t.oneColumn && t.Blank(line) }

// trimCR takes all, since a CRLF that is written in Windows' text mode gains one.
func trimCR(record []byte) []byte {
	for len(record) > 0 && record[len(record)-1] == '\r' {
		record = record[:len(record)-1]
	}
	return record
}

// Excerpt quotes the start of some text for a message.
func Excerpt(text []byte) string {
	const most = 80
	if text = bytes.TrimRight(text, "\r\n"); len(text) > most {
		return fmt.Sprintf("%#q...", text[:most])
	}
	return fmt.Sprintf("%#q", text)
}
