package derive

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"reflect"
	"sync"
	"unsafe"

	"github.com/tungsort/tungsort/codec"
)

// An int is read as an int64. This does not compile where it is narrower.
const _ = unsafe.Sizeof(int(0)) - 8

// An Encoding is the functions that carry a T. Any goroutines may call them at once.
type Encoding[T any] struct {
	Key    func(dst []byte, v T) []byte // nil if there are no keys
	Value  func(dst []byte, v T) ([]byte, error)
	Decode func(key, value []byte) (T, error)
}

// New derives the encoding of a T that sorts by the named fields. The casts are safe
// because the layout is made from T.
func New[T any](keys []string) (Encoding[T], error) {
	l, err := layoutOf(reflect.TypeFor[T](), keys)
	if err != nil {
		return Encoding[T]{}, err
	}
	var e Encoding[T]
	if len(keys) > 0 {
		e.Key = func(dst []byte, v T) []byte { return appendKey(dst, l.columns, unsafe.Pointer(&v)) }
	}
	e.Value = func(dst []byte, v T) ([]byte, error) { return l.appendValue(dst, unsafe.Pointer(&v)) }
	e.Decode = func(key, value []byte) (v T, err error) {
		if err := l.decode(key, value, unsafe.Pointer(&v)); err != nil {
			return *new(T), err
		}
		return v, nil
	}

	// A pointer that a field's method gets must be to the heap (see hide), so for such
	// a record the functions work on a copy there.
	copies := sync.Pool{New: func() any { return new(T) }}
	if l.root.holds((*shape).marshalsByPointer) {
		e.Value = func(dst []byte, v T) ([]byte, error) {
			onHeap := copies.Get().(*T)
			*onHeap = v
			dst, err := l.appendValue(dst, unsafe.Pointer(onHeap))
			*onHeap = *new(T)
			copies.Put(onHeap)
			return dst, err
		}
	}
	if l.root.holds((*shape).unmarshalsItself) {
		canReuse := !l.root.holds((*shape).mayPointIntoItself)
		e.Decode = func(key, value []byte) (v T, err error) {
			onHeap := copies.Get().(*T)
			if err := l.decode(key, value, unsafe.Pointer(onHeap)); err != nil {
				return v, err
			}
			v = *onHeap
			if canReuse {
				*onHeap = *new(T)
				copies.Put(onHeap)
			}
			return v, nil
		}
	}
	return e, nil
}

// A layout is how the records of one type, with one list of keys, are encoded.
type layout struct {
	name        string // the type's, for errors
	root        *shape
	columns     []column
	toRestore   []column // the columns up to the last one that is restored
	value       *program
	description string
	fingerprint uint32 // of the description
	zones       zoneCache
}

const fingerprintSize = 4

func layoutOf(t reflect.Type, keys []string) (*layout, error) {
	l := &layout{name: nameOf(t)}
	var err error
	if l.root, err = (shapes{}).of(t, l.name); err != nil {
		return nil, err
	}
	if l.columns, err = columnsOf(t, keys); err != nil {
		return nil, err
	}
	l.value = compile(l.root, l.columns)
	for i, c := range l.columns {
		if c.restored {
			l.toRestore = l.columns[:i+1]
		}
	}
	l.description = describe(l.columns, l.root)
	l.fingerprint = crc32.Checksum([]byte(l.description), crc32.MakeTable(crc32.Castagnoli))
	return l, nil
}

// nameOf returns what the paths of t's fields start with: "Order" for an Order or an *Order.
func nameOf(t reflect.Type) string {
	if t.Name() == "" && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return cmp.Or(t.Name(), t.Kind().String())
}

func (l *layout) appendValue(dst []byte, record unsafe.Pointer) ([]byte, error) {
	dst, err := l.value.encode(binary.LittleEndian.AppendUint32(dst, l.fingerprint), record, &trail{})
	if err != nil {
		return nil, inRecord("encoding", l.name, err)
	}
	return dst, nil
}

// decode fills a record that is zero.
func (l *layout) decode(key, value []byte, record unsafe.Pointer) error {
	if len(value) < fingerprintSize || binary.LittleEndian.Uint32(value) != l.fingerprint {
		return inRecord("decoding", l.name, corrupt("the record was written with other fields or keys than "+l.description))
	}
	var d decoder // A literal would be built elsewhere and copied, which stalls the processor.
	d.data, d.pos, d.spare, d.zones = value, fingerprintSize, len(value), &l.zones
	// Many keys are 64-bit integers alone, which need no call: see "edge" in BenchmarkEncodingOf.
	columns := l.toRestore
	for ; len(columns) > 0 && columns[0].shortcut == shortWord && len(key) >= 8; key, columns = key[8:], columns[1:] {
		*(*uint64)(unsafe.Add(record, columns[0].offset)) = binary.BigEndian.Uint64(key) ^ columns[0].flip
	}
	if len(columns) > 0 {
		if err := restoreKey(key, columns, record, &d, len(value)-fingerprintSize-l.value.notText); err != nil {
			return inRecord("decoding", l.name, fmt.Errorf("%w: %w", codec.ErrCorrupt, err))
		}
	}
	if err := l.value.decode(&d, record); err != nil {
		return inRecord("decoding", l.name, err)
	}
	if d.pos < len(value) {
		return inRecord("decoding", l.name, corrupt("bytes follow the last field"))
	}
	return nil
}
