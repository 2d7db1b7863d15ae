package rows

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Key is a column to sort by, or a field of one, as in "address.city".
type Key struct {
	Name                  string
	Descending, NullsLast bool
}

// A keyKind is a family of types whose keys are made in the same way.
type keyKind int

const (
	notAKey keyKind = iota
	boolKey
	signedKey
	unsignedKey
	floatKey
	wideKey       // a decimal of more than 8 bytes
	fixedBytesKey // a fixed-size binary
	bytesKey
	nullKey // of the type that has only nulls
	structKey
	listKey
)

func kindOf(t arrow.DataType) keyKind {
	switch t.ID() {
	case arrow.BOOL:
		return boolKey
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64, arrow.DECIMAL32, arrow.DECIMAL64,
		arrow.DATE32, arrow.DATE64, arrow.TIME32, arrow.TIME64, arrow.TIMESTAMP, arrow.DURATION:
		return signedKey
	case arrow.UINT8, arrow.UINT16, arrow.UINT32, arrow.UINT64:
		return unsignedKey
	case arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64:
		return floatKey
	case arrow.DECIMAL128, arrow.DECIMAL256:
		return wideKey
	case arrow.FIXED_SIZE_BINARY:
		return fixedBytesKey
	case arrow.STRING, arrow.BINARY, arrow.LARGE_STRING, arrow.LARGE_BINARY, arrow.STRING_VIEW, arrow.BINARY_VIEW:
		return bytesKey
	case arrow.NULL:
		return nullKey
	case arrow.STRUCT:
		return structKey
	case arrow.LIST, arrow.LARGE_LIST, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW, arrow.FIXED_SIZE_LIST, arrow.MAP:
		return listKey
	}
	return notAKey
}

// A keyColumn writes one column of the keys. That of a struct or a list (nestedkey.go)
// has others as its parts, down to those of scalars (scalarkey.go).
type keyColumn struct {
	Key
	column int    // the number of the schema's field that has the values
	steps  []step // from that field down to value
	value  *field
	kind   keyKind
	width  int          // of a value, if it is fixed
	parts  []*keyColumn // of a struct's fields, or of a list's elements
}

// A step goes down from a struct to a field, or from a dictionary or a run-end encoded
// array to its values.
type step struct {
	parent *field
	child  int
}

// nullSlot stands for the slot of a null.
const nullSlot = -1

// findKey returns the column for a key. A column's own name comes before a path.
func (l *Layout) findKey(key Key) (*keyColumn, error) {
	var found []*keyColumn
	for _, i := range l.schema.FieldIndices(key.Name) {
		found = append(found, &keyColumn{Key: key, column: i, value: l.fields[i]})
	}
	if len(found) == 0 {
		for i, f := range l.fields {
			column := keyColumn{Key: key, column: i, value: f}
			found = append(found, column.findFields(l.schema.Field(i).Name)...)
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("sort key %q: the schema has %d columns of that name", key.Name, len(found))
	}
	k := found[0]
	if t := k.value.dataType; !k.plan() {
		return nil, fmt.Errorf("column %q: type %s cannot be a sort key", key.Name, t)
	}
	return k, nil
}

// findFields returns those of k's value and the struct fields below it whose path is the
// key's name, given the path of k's value. Names may hold dots, so several can match.
func (k keyColumn) findFields(path string) (found []*keyColumn) {
	if path == k.Name {
		return []*keyColumn{&k}
	}
	k.unwrap()
	if t, ok := k.value.storage.(*arrow.StructType); ok && strings.HasPrefix(k.Name, path+".") {
		for i, f := range t.Fields() {
			below := k
			below.descend(i)
			found = append(found, below.findFields(path+"."+f.Name)...)
		}
	}
	return found
}

// descend makes a child of the key's value its value. Copies of k keep their steps.
func (k *keyColumn) descend(child int) {
	k.steps = append(k.steps[:len(k.steps):len(k.steps)], step{k.value, child})
	k.value = k.value.children[child]
}

// unwrap descends through dictionaries and runs, whose values are their last child.
func (k *keyColumn) unwrap() {
	for k.value.storage.ID() == arrow.DICTIONARY || k.value.storage.ID() == arrow.RUN_END_ENCODED {
		k.descend(len(k.value.children) - 1)
	}
}

// plan chooses how the key is written, and reports whether its type has an order.
func (k *keyColumn) plan() bool {
	k.unwrap()
	k.kind = kindOf(k.value.storage)
	if fixed, ok := k.value.storage.(arrow.FixedWidthDataType); ok {
		k.width = fixed.Bytes()
	}
	for _, child := range k.value.children {
		// As in DuckDB, a null inside a value is greater than all else, wherever the key puts its own.
		part := &keyColumn{Key: Key{Descending: k.Descending, NullsLast: !k.Descending}, value: child}
		if !part.plan() {
			return false
		}
		k.parts = append(k.parts, part)
	}
	return k.kind != notAKey
}

// fixedSize returns the most that a key takes, less what measure adds.
func (k *keyColumn) fixedSize() int {
	switch k.kind {
	case bytesKey, structKey, listKey:
		return 2
	case wideKey:
		return 8 + 1 + k.width
	}
	return k.width + 1
}

func (k *keyColumn) isInteger() bool { return k.kind == signedKey || k.kind == unsignedKey }

// reversible reports whether columnInKey can read the column back.
func (k *keyColumn) reversible() bool { return len(k.steps) == 0 && k.isInteger() }

// resolve takes the key's steps from the indexes from from on. It returns the array that
// has the values, and sets their slots. What lies below a null is null.
func (k *keyColumn) resolve(s *source, from int, slots []int) *source {
	for i := range slots {
		slots[i] = s.slotOf(from + i)
	}
	for _, step := range k.steps {
		child := &s.children[step.child]
		for i, slot := range slots {
			if slot != nullSlot {
				slots[i] = child.slotOf(step.index(s, slot))
			}
		}
		s = child
	}
	return s
}

// slotOf returns the slot of the value at an index, or nullSlot.
func (s *source) slotOf(index int) int {
	if s.isNull(s.offset + index) {
		return nullSlot
	}
	return s.offset + index
}

// index returns the index in the child of the value in a slot of the parent.
func (st step) index(parent *source, slot int) int {
	switch c := st.parent.codec.(type) {
	case *dictionaryCodec:
		return c.index(parent, slot)
	case runCodec:
		return c.runOf(parent, slot)
	}
	return slot
}

// measure adds to each row's size what depends on its key. slots is scratch space.
func (k *keyColumn) measure(s *source, from int, sizes, slots []int) {
	switch k.kind {
	case bytesKey:
		s, strings := k.resolve(s, from, slots), k.value.codec.(bytesCodec)
		for i, slot := range slots {
			if slot != nullSlot {
				sizes[i] += 2 * len(strings.at(s, slot)) // Each byte may need an escape.
			}
		}
	case structKey, listKey:
		k.measureNested(k.resolve(s, from, slots), slots, sizes)
	}
}

// encode writes a key for each row, as a column does values. slots is scratch space.
func (k *keyColumn) encode(s *source, from int, buf padded, pos, slots []int) {
	s = k.resolve(s, from, slots)
	switch k.kind {
	case nullKey: // All are equal.
	case structKey, listKey:
		k.encodeNested(s, slots, buf, pos)
	case bytesKey:
		k.encodeBytes(s, slots, buf, pos)
	case fixedBytesKey:
		k.encodeFixedBytes(s, slots, buf, pos)
	case wideKey:
		k.encodeWide(s, slots, buf, pos)
	default:
		k.encodeNumbers(s, slots, buf, pos)
	}
}
