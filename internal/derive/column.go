package derive

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tungsort/tungsort/sortkey"
)

// A column is one field of the key.
type column struct {
	kind     kind          // kindSlice and kindArray are of bytes
	order    sortkey.Order // with a place for nulls if the way to the field has pointers
	restored bool          // whether Decode takes the field from the key, so the value need not repeat it
	shortcut shortcut
	flip     uint64    // the bits that a shortcut inverts in a word
	pointers []uintptr // the offset of each pointer on the way, in what the one before points to
	offset   uintptr   // of the field, in what the last pointer points to
	size     uintptr   // of the field
	path     string    // such as ".Base.ID", with embedded structs spelled out
}

// A shortcut writes or reads the commonest restored columns as package sortkey does, but without
// its calls, which would be most of the cost of a short record: see BenchmarkEncodingOf.
type shortcut uint8

const (
	noShortcut shortcut = iota
	shortWord           // a 64-bit integer
	shortFloat          // a float64
	shortTime
	shortString // ascending; it is only for reading
)

// columnsOf finds the fields of t that the keys name.
func columnsOf(t reflect.Type, keys []string) ([]column, error) {
	var columns []column
	for _, key := range keys {
		c, err := columnOf(t, key)
		if err != nil {
			return nil, fmt.Errorf("key %q: %w", key, err)
		}
		if slices.ContainsFunc(columns, func(earlier column) bool { return earlier.path == c.path }) {
			return nil, fmt.Errorf("key %q: an earlier key names the same field", key)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func columnOf(t reflect.Type, key string) (column, error) {
	var c column
	names, descending := strings.CutPrefix(key, "-")
	t = c.followPointers(t)
	for name := range strings.SplitSeq(names, ".") {
		indexes, err := findField(t, name)
		if err != nil {
			return c, err
		}
		for _, i := range indexes { // more than one for a promoted field
			f := t.Field(i)
			if isLeftOut(f) || isPrivateToGo(f) {
				return c, fmt.Errorf("the field %s of %v is not carried", f.Name, t)
			}
			c.path += "." + f.Name
			c.offset += f.Offset
			t = c.followPointers(f.Type)
		}
	}
	c.kind, c.size = kindOf(t), t.Size()
	if !hasOrder(t) {
		return c, fmt.Errorf("the type %v has no order; a key is an integer, float, bool, string, time, or bytes", t)
	}
	switch nullable := len(c.pointers) > 0; {
	case nullable && descending:
		c.order = sortkey.DescNullsLast
	case nullable:
		c.order = sortkey.AscNullsFirst
	case descending:
		c.order = sortkey.Desc
	}
	return c, nil
}

// followPointers returns what t points to in the end, and notes each pointer on the way.
func (c *column) followPointers(t reflect.Type) reflect.Type {
	var seen []reflect.Type // "type P *P" has no end
	for t.Kind() == reflect.Pointer && !slices.Contains(seen, t) {
		seen = append(seen, t)
		c.pointers, c.offset = append(c.pointers, c.offset), 0
		t = t.Elem()
	}
	return t
}

// findField returns the indexes that lead to the field that Go's selector of that name would.
func findField(t reflect.Type, name string) ([]int, error) {
	if kindOf(t) != kindStruct {
		return nil, fmt.Errorf("%v has no fields to sort by", t)
	}
	if f, found := t.FieldByName(name); found {
		return f.Index, nil
	}
	var names []string
	for _, f := range reflect.VisibleFields(t) {
		if !isLeftOut(f) && !isPrivateToGo(f) {
			names = append(names, f.Name)
		}
	}
	return nil, fmt.Errorf("%v has no field %q, or embeds more than one; it has %s", t, name, names)
}

func hasOrder(t reflect.Type) bool {
	switch k := kindOf(t); k {
	case kindSlice:
		return hasBytes(t)
	case kindArray:
		return hasBytes(t) && t.Len() > 0
	case kindComplex64, kindComplex128:
		return false
	default:
		return k == kindBool || k.isNumber() || k == kindString || k == kindTime
	}
}

// restore notes that Decode takes the field from the key.
func (c *column) restore() {
	c.restored = true
	signed := binary.BigEndian.Uint64(sortkey.AppendInt64(nil, 0, c.order))
	unsigned := binary.BigEndian.Uint64(sortkey.AppendUint64(nil, 0, c.order))
	switch {
	case c.kind == kindInt64:
		c.shortcut, c.flip = shortWord, signed
	case c.kind == kindUint64:
		c.shortcut, c.flip = shortWord, unsigned
	case c.kind == kindFloat64:
		c.shortcut, c.flip = shortFloat, unsigned
	case c.kind == kindTime:
		c.shortcut, c.flip = shortTime, signed
	case c.kind == kindString && !c.isDescending():
		c.shortcut = shortString
	}
}

func (c *column) isDescending() bool {
	return c.order == sortkey.Desc || c.order == sortkey.DescNullsLast
}

// direction returns the column's order without its place for nulls.
func (c *column) direction() sortkey.Order {
	if c.isDescending() {
		return sortkey.Desc
	}
	return sortkey.Asc
}
