package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/itchyny/timefmt-go"
	"github.com/relvacode/iso8601"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
)

// This file reads the fields of keys that are numbers or times. A field that is neither
// empty nor wholly such a value is an error, which says what option would read it.

// number returns a number as package keys reads one.
func (v *values) number(text []byte) ([]byte, error) {
	k, number := v.key, trimPlus(text)
	switch {
	case len(number) == 0:
		return nil, nil
	case !k.opts.DecimalComma:
		if k.IsNumber(number) {
			return number, nil
		}
	default:
		if plain, ok := appendPlainNumber(v.spare(), number); ok && k.IsNumber(plain) {
			return v.keep(plain), nil
		}
	}
	return nil, fmt.Errorf("%s in column %d is not a number; %s", Excerpt(text), v.column+1, k.numberAdvice(number))
}

func (k *key) numberAdvice(text []byte) string {
	general := keys.Modifiers{General: true}
	plain, hasComma := appendPlainNumber(nil, text)
	hasComma = hasComma && general.IsNumber(plain)
	switch {
	case k.opts.DecimalComma && hasComma, !k.opts.DecimalComma && general.IsNumber(text):
		return "the modifier g reads it"
	case looksLikeTime(text):
		return "the modifier t reads a date or a time"
	case !bytes.ContainsAny(text, "0123456789"):
		return "--null names a word that counts as empty"
	case k.opts.DecimalComma:
		return "under --decimal-comma, write it as 1200,5 or 1.200,5"
	case hasComma:
		return "write it as 1200 or 12.5, or give --decimal-comma if its comma is the decimal mark"
	}
	return "write it as 1200 or 12.5, or leave it empty"
}

// trimPlus drops the plus before a number, which n and h do not read.
func trimPlus(text []byte) []byte {
	if len(text) > 1 && text[0] == '+' && (isDigit(text[1]) || text[1] == '.' || text[1] == ',') {
		return text[1:]
	}
	return text
}

func isDigit(c byte) bool { return c-'0' < 10 }

func countDigits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// thousandsMarks may stand between groups of three digits beside a decimal comma: a dot, a
// space of any width, and an apostrophe. The last is a no-break space in Latin-1.
var thousandsMarks = []string{".", " ", "\u00a0", "\u202f", "\u2009", "'", "\u2019", "\xa0"}

// cutGroup returns the three digits after a thousands mark, if text starts so.
func cutGroup(text []byte) (group, rest []byte, ok bool) {
	if len(text) <= 3 || text[0] == ',' {
		return nil, text, false
	}
	for _, mark := range thousandsMarks {
		if n := len(mark); n < len(text) && string(text[:n]) == mark && countDigits(text[n:]) == 3 {
			return text[n : n+3], text[n+3:], true
		}
	}
	return nil, text, false
}

// appendPlainNumber appends "-1234.5K" for "-1.234,5K". It reports false for a dot that is no
// thousands mark, as in 1.5 or 0.123, and leaves other faults for its caller to find. It never
// writes ahead of what it has read, so text may lie in dst's array.
func appendPlainNumber(dst, text []byte) (_ []byte, ok bool) {
	if len(text) > 0 && text[0] == '-' {
		dst, text = append(dst, '-'), text[1:]
	}
	leading := countDigits(text)
	grouped := leading >= 1 && leading <= 3 && text[0] != '0'
	dst, text = append(dst, text[:leading]...), text[leading:]
	for grouped {
		var group []byte
		group, text, grouped = cutGroup(text)
		dst = append(dst, group...)
	}
	if bytes.IndexByte(text, '.') >= 0 {
		return dst, false
	}
	if len(text) > 0 && text[0] == ',' {
		dst, text = append(dst, '.'), text[1:]
	}
	return append(dst, text...), true
}

// time returns bytes that compare as the instants do.
func (v *values) time(text []byte) ([]byte, error) {
	if len(text) == 0 {
		return nil, nil
	}
	format := v.key.opts.TimeFormat
	t, err := parseTime(text, format)
	switch {
	case err == nil:
		seconds := binary.BigEndian.AppendUint64(v.spare(), uint64(t.Unix())^1<<63)
		return v.keep(binary.BigEndian.AppendUint32(seconds, uint32(t.Nanosecond()))), nil
	case !bytes.ContainsAny(text, "0123456789"):
		err = errors.New("--null names a word that counts as empty")
	case format != "":
		err = fmt.Errorf("it does not match --time-format %q: %w", format, errors.Unwrap(err))
	case errors.Is(err, errNotISO):
		err = errors.New(`it is not in ISO 8601, as 2026-01-05T14:30 is, so give its format, as in --time-format '%d/%m/%Y %H:%M'`)
	}
	return nil, fmt.Errorf("%s in column %d is not a date or a time; %w", Excerpt(text), v.column+1, err)
}

// parseTime reads text in a format, if there is one, and failing that in ISO 8601. A time with no
// zone is in UTC, wherever the program runs.
func parseTime(text []byte, format string) (time.Time, error) {
	if format == "" {
		return parseISO(text)
	}
	t, err := timefmt.ParseInLocation(string(text), format, time.UTC)
	if err != nil {
		if t, isoErr := parseISO(text); isoErr == nil {
			return t, nil
		}
	}
	return t, err
}

var errNotISO = errors.New("not ISO 8601")

// parseISO reads a date, with or without a time, or a time of day. The library by itself would
// take the 31 of 31-12-25 for a year.
func parseISO(text []byte) (time.Time, error) {
	const longest = 64
	switch digits := countDigits(text); {
	case digits == len(text) || len(text) > longest:
	case digits == 4 && text[digits] == '-':
		return iso8601.Parse(text)
	case digits <= 2 && text[digits] == ':':
		dated := append(make([]byte, 0, 2*longest), "1970-01-01T"...)
		if t, err := iso8601.Parse(append(dated, text...)); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errNotISO
}
