package csv

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
)

// This file looks at a file's first records for signs that the options do not suit it. The
// order is always the one that was asked for: a doubt is a warning that names an option.

// Examine takes the first records below the header, with no blank lines among them, and whether
// the file has more. It fails if the header looks like a title, unless they too fill one column.
func (t *Table) Examine(records [][]byte, more bool) error {
	var rows []row
	mostFields, mostFilled := 0, 0
	for _, record := range records {
		r := t.newRow(record)
		fields, filled, err := r.split()
		mostFields, mostFilled = max(mostFields, fields), max(mostFilled, filled)
		if err == nil && fields >= t.needed { // or else Check will refuse it
			rows = append(rows, r)
		}
	}
	if t.title != "" && (mostFilled > 1 || len(records) == 0 && more) {
		return fmt.Errorf("%s looks like a title, not a header; say with --header N which row names the columns", t.title)
	}
	if t.columns.count == 0 {
		t.oneColumn = mostFields == 1 && t.needed == 1
	}
	for i := range t.keys {
		k := &t.keys[i]
		if doubt := k.doubt(k.firstTexts(rows)); doubt != "" {
			t.opts.Warn(t.columnName(k.StartField) + " " + doubt)
		}
	}
	return nil
}

func (t *Table) columnName(column int) string {
	if column < len(t.columns.excerpts) {
		return fmt.Sprintf("column %d, %s,", column+1, t.columns.excerpts[column])
	}
	return fmt.Sprintf("column %d", column+1)
}

// firstTexts returns what is not empty in the key's first column.
func (k *key) firstTexts(rows []row) (texts [][]byte) {
	for i := range rows {
		v := k.values()
		v.next(&rows[i])
		if text, _ := v.text(&rows[i]); len(trimBlanks(text)) > 0 {
			texts = append(texts, bytes.Clone(text))
		}
		v.close()
	}
	return texts
}

// nullWords stand for a missing value, and are unlikely to be a value.
var nullWords = []string{"NULL", "null", `\N`, "N/A", "n/a", "#N/A"}

// otherNullWords may be values too, such as Namibia's code.
var otherNullWords = []string{"NA", "NaN", "nan", "None", "-", "."}

// doubt returns what is odd about ordering such texts by the key, or "".
func (k *key) doubt(texts [][]byte) string {
	if k.IsNumeric() {
		return k.doubtOfNumbers(texts)
	}
	if k.Time || k.Month || k.Version || k.Random || k.SkipStartBlanks {
		return ""
	}
	const keep = ", or b to keep this order"
	null := slices.IndexFunc(texts, func(text []byte) bool { return slices.Contains(nullWords, string(text)) })
	indented := slices.IndexFunc(texts, startsBlank)
	values := slices.DeleteFunc(slices.Clone(texts), func(text []byte) bool {
		return slices.Contains(nullWords, string(text)) || slices.Contains(otherNullWords, string(text))
	})
	switch {
	case all(values, looksLikeTime) && (!all(values, isISO) || !sameShape(values, timeShape)):
		advice := "add the modifier t with --time-format"
		if all(values, isISO) {
			advice = "add the modifier t"
		}
		return fmt.Sprintf("holds dates or times such as %s, and is sorted as text; %s%s", Excerpt(values[0]), advice, keep)
	case all(values, looksLikeNumber) && !sameShape(values, numberShape):
		return fmt.Sprintf("holds numbers such as %s, and is sorted as text, 100 before 9; %s%s", Excerpt(values[0]), adviceForNumbers(values), keep)
	case indented >= 0 && !all(values, looksLikeNumber) && !all(texts, startsBlank):
		return fmt.Sprintf("holds %s, which is sorted by the blanks that it starts with; add the modifier b to skip them", Excerpt(texts[indented]))
	case null >= 0 && len(k.opts.Nulls) == 0:
		return fmt.Sprintf("holds %s, which is sorted as text; name it with --null to count it as empty, or add the modifier b to keep this order", Excerpt(texts[null]))
	}
	return ""
}

// doubtOfNumbers finds numbers such as 1.200 and 950, in which every dot could mark thousands.
func (k *key) doubtOfNumbers(texts [][]byte) string {
	dotted := slices.IndexFunc(texts, func(text []byte) bool { return bytes.IndexByte(text, '.') >= 0 })
	if k.opts.DecimalGiven || dotted < 0 || !all(texts, isCommaNumber) {
		return ""
	}
	return fmt.Sprintf("holds numbers such as %s, whose dot is read as a decimal point; give --decimal-comma if it marks thousands, and --decimal-comma=false if not",
		Excerpt(texts[dotted]))
}

func adviceForNumbers(texts [][]byte) string {
	switch {
	case all(texts, func(text []byte) bool { return keys.Modifiers{Numeric: true}.IsNumber(trimPlus(trimBlanks(text))) }):
		return "add the modifier n"
	case all(texts, keys.Modifiers{General: true}.IsNumber):
		return "add the modifier g"
	case all(texts, isCommaNumber):
		return "add the modifier n with --decimal-comma"
	}
	return "save them as plain numbers, such as -1200.5, and add the modifier n"
}

// all reports whether there are texts, and all pass a test.
func all(texts [][]byte, test func([]byte) bool) bool {
	return len(texts) > 0 && !slices.ContainsFunc(texts, func(text []byte) bool { return !test(text) })
}

// sameShape reports whether the texts have one shape, in which the order of text is the right one.
// No text has the shape "" in common with another.
func sameShape(texts [][]byte, shape func([]byte) string) bool {
	first := shape(texts[0])
	return all(texts[1:], func(text []byte) bool { return first != "" && shape(text) == first }) || len(texts) == 1
}

// numberShape is the width of a plain number's whole part, with the blanks that align it.
func numberShape(text []byte) string {
	digits := bytes.TrimLeft(text, " ")
	rest := digits[countDigits(digits):]
	if len(rest) > 0 && (rest[0] != '.' && rest[0] != ',' || 1+countDigits(rest[1:]) < len(rest)) {
		return ""
	}
	if len(rest) == len(".000") { // which may be thousands
		return fmt.Sprint(len(text)-len(rest), " and three")
	}
	return fmt.Sprint(len(text) - len(rest))
}

// timeShape is the layout of an ISO 8601 time up to its minutes, and its zone.
func timeShape(text []byte) string {
	t, _ := parseISO(trimBlanks(text))
	_, offset := t.Zone()
	layout := slices.Clone(text[:min(len(text), len("2006-01-02T15:04"))])
	for i, c := range layout {
		if isDigit(c) {
			layout[i] = '0'
		}
	}
	return fmt.Sprint(string(layout), offset)
}

func startsBlank(text []byte) bool { return isBlank(text[0]) }

func isISO(text []byte) bool {
	_, err := parseISO(trimBlanks(text))
	return err == nil
}

func isCommaNumber(text []byte) bool {
	plain, ok := appendPlainNumber(nil, trimPlus(trimBlanks(text)))
	return ok && keys.Modifiers{General: true}.IsNumber(plain)
}

// The patterns are compiled when they are first needed, as most jobs are not CSV.
var (
	numberPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+−(]?(\d+|\d{1,3}(,\d{3})+|\.\d+)(\.\d*)?([eE][-+]?\d+)?[-)]?$`) // accountants write (5) and 5-
	})
	timePattern = sync.OnceValue(func() *regexp.Regexp {
		const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`
		const date = `\d{1,2}[-/]\d{1,2}[-/]\d{2,4}` + // 1/5/2026
			`|\d\d\.\d\d\.\d\d|\d{1,2}\. ?\d{1,2}\. ?\d{4}` + // 05.01.26, but not the version 1.2.10
			`|\d{4}[-/.]\d{1,2}[-/.]\d{1,2}` + // 2026/1/5
			`|\d{1,2}\.?[-/ ]` + month + `[-/ ,]+\d{2,4}` + // 5-Jan-2026
			`|` + month + `[- ]+\d{1,2},?[- ]\d{2,4}` // Jan 5, 2026
		const weekday, clock = `((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?`, `\d{1,2}:\d\d(:\d\d)?`
		return regexp.MustCompile(`(?i)^(` + weekday + `(` + date + `)([T ,:]+` + clock + `.*)?|` + clock + `( ?[ap]m)?)$`)
	})
)

func looksLikeNumber(text []byte) bool {
	return numberPattern().Match(trimBlanks(text)) || isCommaNumber(text)
}

func looksLikeTime(text []byte) bool { return timePattern().Match(trimBlanks(text)) }

// warnOfSpan warns once of a field that spans lines in a TSV file. Most of those have no quoting,
// so a field that merely starts with a quote swallows the rows up to the next.
func (t *Table) warnOfSpan(record []byte) {
	t.spanWarning.Do(func() {
		t.opts.Warn(fmt.Sprintf("a quoted field spans lines in %s, so they are sorted as one record; give --no-quotes if a quote is text, and --no-quotes=false if not",
			Excerpt(record)))
	})
}
