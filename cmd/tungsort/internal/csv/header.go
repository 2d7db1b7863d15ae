package csv

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"iter"
	"strings"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
)

// columns describe a header in little memory, however long it is.
type columns struct {
	count    int
	digest   string   // of every name
	excerpts []string // of the first names
}

const (
	mostExcerpts = 1000
	mostListed   = 40
)

func (c *columns) String() string {
	list := strings.Join(c.excerpts[:min(c.count, mostListed)], ", ")
	if c.count > mostListed {
		return fmt.Sprintf("%s and %d more", list, c.count-mostListed)
	}
	return list
}

// names returns each column of a well-formed header, and its name.
func (r *row) names() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for column, start := 0, 0; start <= len(r.text); column++ {
			end := r.fieldEnd(start)
			name, quoted := r.unquote(r.text[start:end])
			if quoted && bytes.ContainsAny(name, "\"\r") {
				name = []byte(unescaper.Replace(string(name)))
			}
			if !yield(column, name) {
				return
			}
			start = end + 1
		}
	}
}

var unescaper = strings.NewReplacer(`""`, `"`, "\r\n", "\n")

func (r *row) columns() columns {
	var c columns
	digest := sha256.New()
	for column, name := range r.names() {
		if c.count++; column < mostExcerpts {
			c.excerpts = append(c.excerpts, Excerpt(name))
		}
		fmt.Fprintf(digest, "%d:", len(name))
		digest.Write(name)
	}
	c.digest = string(digest.Sum(nil))
	return c
}

// SetHeader takes the record that names the columns, and finds the keys in it.
func (t *Table) SetHeader(record []byte) error {
	r := t.newRow(record)
	fields, filled, err := r.split()
	if err != nil {
		return err
	}
	t.columns, t.oneColumn = r.columns(), fields == 1
	for i, named := range t.opts.Named {
		k, err := t.findKey(&r, named.Spec)
		if err != nil {
			return err
		}
		t.addKey(named.After+i, k)
	}
	switch {
	case t.needed > fields:
		return t.noColumn(fmt.Sprint(t.needed))
	case len(t.opts.Named) > 0: // so this is the header, and rightly divided
	case !t.opts.SeparatorGiven && fields == 1 && !r.opensQuote(r.text) && bytes.ContainsAny(r.text, ";\t|"):
		return fmt.Errorf("the header, %s, has no comma; name its separator with -t", Excerpt(r.text))
	case !t.opts.HeaderGiven && fields > 1 && filled <= 1:
		t.title = Excerpt(r.text) // Examine sees whether the rows below fill more columns
	}
	return nil
}

func (t *Table) noColumn(name string) error {
	return fmt.Errorf("there is no column %s; the header has %s; name another separator with -t, or count title rows with --header", name, &t.columns)
}

// findKey resolves NAME[:MODIFIERS]. A name may have a colon of its own.
func (t *Table) findKey(header *row, spec string) (keys.Key, error) {
	type reading struct{ name, letters string }
	readings := []reading{{name: spec}}
	if i := strings.LastIndexByte(spec, ':'); i >= 0 {
		readings = append(readings, reading{spec[:i], spec[i+1:]})
	}
	for _, same := range []func(a, b []byte) bool{bytes.Equal, equalLoosely} {
		for _, r := range readings {
			found, wanted := -1, []byte(r.name)
			for column, name := range header.names() {
				if !same(name, wanted) {
					continue
				}
				if found >= 0 {
					return keys.Key{}, fmt.Errorf("columns %d and %d are both named %s; choose one with -k", found+1, column+1, Excerpt(wanted))
				}
				found = column
			}
			if found < 0 {
				continue
			}
			modifiers, err := t.opts.Order.ParseModifiers(r.letters)
			if err != nil {
				return keys.Key{}, fmt.Errorf("--by %q: %w", spec, err)
			}
			return keys.Key{StartField: found, EndField: found, Modifiers: modifiers}, nil
		}
	}
	missing := readings[len(readings)-1]
	if _, err := t.opts.Order.ParseModifiers(missing.letters); err != nil {
		missing = readings[0]
	}
	return keys.Key{}, t.noColumn(Excerpt([]byte(missing.name)))
}

func equalLoosely(a, b []byte) bool { return bytes.EqualFold(bytes.TrimSpace(a), bytes.TrimSpace(b)) }

// MatchHeader checks that a later file has the names that the first one has.
func (t *Table) MatchHeader(record []byte, first string) error {
	r := t.newRow(record)
	if _, _, err := r.split(); err != nil {
		return err
	}
	got, want := r.columns(), &t.columns
	if got.digest == want.digest {
		return nil
	}
	for i := range min(len(got.excerpts), len(want.excerpts)) {
		if got.excerpts[i] != want.excerpts[i] {
			return fmt.Errorf("the header %s differs from that of %s: column %d is %s here, and %s there",
				Excerpt(r.text), first, i+1, got.excerpts[i], want.excerpts[i])
		}
	}
	return fmt.Errorf("the header differs from that of %s: it has %s here, and %s there", first, &got, want)
}
