package keys

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// Modifiers say how a key is compared.
type Modifiers struct {
	SkipStartBlanks bool // b on the key's start
	SkipEndBlanks   bool // b on the key's end
	Fold            bool // f
	Numeric         bool // n
	Reverse         bool // r
}

// A key is a part of a line and the way to compare it.
type key struct {
	startField, startChar int // how many of each come before the key
	endField              int // how many fields come before its last, or lineEnd
	endChar               int // how many bytes of its last field it takes; 0 is all
	Modifiers
}

const lineEnd = -1

// parseKey parses F[.C][MODIFIERS][,F[.C][MODIFIERS]].
func parseKey(spec string) (key, error) {
	k := key{endField: lineEnd}
	start, end, bounded := strings.Cut(spec, ",")
	field, char, err := k.parsePosition(start, 1, &k.SkipStartBlanks)
	if err != nil {
		return k, err
	}
	if char == 0 {
		return k, errors.New("characters count from 1")
	}
	k.startField, k.startChar = field-1, char-1
	if bounded {
		field, k.endChar, err = k.parsePosition(end, 0, &k.SkipEndBlanks)
		k.endField = field - 1
	}
	return k, err
}

// parsePosition parses F[.C][MODIFIERS] and notes the modifiers in k.
func (k *key) parsePosition(s string, defaultChar int, skipBlanks *bool) (field, char int, err error) {
	field, s, ok := cutCount(s)
	if !ok {
		return 0, 0, errors.New("a position starts with a field number, as in -k2,2n")
	}
	if field == 0 {
		return 0, 0, errors.New("fields count from 1")
	}
	char = defaultChar
	if rest, dotted := strings.CutPrefix(s, "."); dotted {
		if char, s, ok = cutCount(rest); !ok {
			return 0, 0, errors.New("a character number must follow the dot")
		}
	}
	for _, c := range s {
		switch c {
		case 'b':
			*skipBlanks = true
		case 'f':
			k.Fold = true
		case 'n':
			k.Numeric = true
		case 'r':
			k.Reverse = true
		case 'd', 'g', 'h', 'i', 'M', 'R', 'V':
			return 0, 0, fmt.Errorf("GNU sort's modifier %q is not supported; b, f, n and r are", c)
		default:
			return 0, 0, fmt.Errorf("%q is not a modifier; b, f, n and r are", c)
		}
	}
	return field, char, nil
}

// cutCount parses leading digits. A count too large for any line is clamped.
func cutCount(s string) (n int, rest string, ok bool) {
	i := 0
	for ; i < len(s) && isDigit(s[i]); i++ {
		n = int(min(int64(n)*10+int64(s[i]-'0'), math.MaxInt32))
	}
	return n, s[i:], i > 0
}

// parseSeparator returns the byte that every -t names, or blanks for no -t.
func parseSeparator(specs []string) (int, error) {
	separator := blanks
	for _, spec := range specs {
		if spec == `\0` {
			spec = "\x00"
		}
		if len(spec) != 1 {
			return 0, fmt.Errorf(`field separator '%s' is not one byte (a shell writes a tab as $'\t')`, spec)
		}
		if separator != blanks && separator != int(spec[0]) {
			return 0, fmt.Errorf("field separators %q and %q conflict", rune(separator), spec[0])
		}
		separator = int(spec[0])
	}
	return separator, nil
}
