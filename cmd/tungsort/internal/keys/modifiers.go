package keys

import (
	"fmt"
	"strings"
)

// Modifiers say how a key is compared. With none, its bytes are.
type Modifiers struct {
	SkipStartBlanks bool // b on the key's start
	SkipEndBlanks   bool // b on the key's end
	Dictionary      bool // d: only letters, digits and blanks count
	Fold            bool // f: a-z count as A-Z
	General         bool // g: floating-point numbers
	Human           bool // h: numbers with a unit, such as 2K
	Printable       bool // i: only printable ASCII counts
	Month           bool // M
	Numeric         bool // n: decimal numbers
	Random          bool // R
	Reverse         bool // r
	Time            bool // t: dates and times, which package csv turns into bytes to compare
	Version         bool // V
}

const modifierLetters = "bdfghiMnRrtV"

// flag returns the field that a letter other than b stands for, or nil.
func (m *Modifiers) flag(letter rune) *bool {
	return map[rune]*bool{
		'd': &m.Dictionary, 'f': &m.Fold, 'g': &m.General, 'h': &m.Human, 'i': &m.Printable,
		'M': &m.Month, 'n': &m.Numeric, 'R': &m.Random, 'r': &m.Reverse, 't': &m.Time, 'V': &m.Version,
	}[letter]
}

// Set turns on the modifiers that the letters name. A b is for the key's start.
func (m *Modifiers) Set(letters string) error { return m.set(letters, &m.SkipStartBlanks) }

func (m *Modifiers) set(letters string, skipBlanks *bool) error {
	for _, letter := range letters {
		flag := m.flag(letter)
		if letter == 'b' {
			flag = skipBlanks
		}
		if flag == nil {
			return fmt.Errorf("%q is not a modifier; those are %s", letter, strings.Join(strings.Split(modifierLetters, ""), ", "))
		}
		*flag = true
	}
	return nil
}

// validate refuses two orders for one key. As in GNU sort, d, i, R and V may be
// combined: d overrides i, and R overrides V.
func (m Modifiers) validate() error {
	var on []rune
	for _, letter := range "ghMntdiRV" {
		if *m.flag(letter) {
			on = append(on, letter)
		}
	}
	if len(on) > 1 && (m.IsNumeric() || m.Month || m.Time) {
		return fmt.Errorf("-%c and -%c cannot order the same key", on[0], on[1])
	}
	return nil
}

// IsNumeric reports whether the key is read as a number: by n, g or h.
func (m Modifiers) IsNumeric() bool { return m.Numeric || m.General || m.Human }

// IsNumber reports whether the field, apart from blanks around it, is wholly a
// number as n, g or h reads one. Under h, "B" or "iB" may follow the unit.
func (m Modifiers) IsNumber(field []byte) bool {
	var end int
	if m.General {
		_, end = parseFloat(field)
	} else if end = parseNumber(field).end; end > 0 && m.Human {
		end = skipUnit(field, end, m.Fold)
	}
	return end > 0 && skipBlanks(field, end) == len(field)
}
