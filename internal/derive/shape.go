package derive

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A kind is a way to carry a value. Go types that have the same bytes have the same kind.
type kind uint8

const (
	kindBool kind = iota + 1
	kindInt8
	kindInt16
	kindInt32
	kindInt64
	kindUint8
	kindUint16
	kindUint32
	kindUint64
	kindFloat32
	kindFloat64
	kindComplex64
	kindComplex128
	kindString
	kindTime
	kindPointer
	kindSlice
	kindArray
	kindMap
	kindStruct
	kindMarshaler
)

var kinds = map[reflect.Kind]kind{
	reflect.Bool: kindBool, reflect.String: kindString,
	reflect.Int8: kindInt8, reflect.Int16: kindInt16, reflect.Int32: kindInt32, reflect.Int64: kindInt64,
	reflect.Uint8: kindUint8, reflect.Uint16: kindUint16, reflect.Uint32: kindUint32, reflect.Uint64: kindUint64,
	reflect.Int: kindInt64, reflect.Uint: kindUint64, reflect.Uintptr: kindUint64,
	reflect.Float32: kindFloat32, reflect.Float64: kindFloat64,
	reflect.Complex64: kindComplex64, reflect.Complex128: kindComplex128,
	reflect.Pointer: kindPointer, reflect.Slice: kindSlice, reflect.Array: kindArray,
	reflect.Map: kindMap, reflect.Struct: kindStruct,
}

var timeType, addrType = reflect.TypeFor[time.Time](), reflect.TypeFor[netip.Addr]()

// kindOf returns t's kind without regard to its methods, or 0 if it has none.
func kindOf(t reflect.Type) kind {
	if t.Kind() == reflect.Struct && t.ConvertibleTo(timeType) {
		return kindTime // time.Time, or a type such as "type Date time.Time"
	}
	return kinds[t.Kind()]
}

func (k kind) isNumber() bool { return kindInt8 <= k && k <= kindComplex128 }

// A shape says what is carried of a type. The shapes of a recursive type form a cycle.
type shape struct {
	kind      kind
	typ       reflect.Type
	key       *shape     // of a map
	elem      *shape     // of a pointer, slice, array or map
	fields    []field    // of a struct, without those that are left out
	marshaler *marshaler // of a type that marshals itself
}

type field struct {
	name   string
	offset uintptr
	shape  *shape
}

// holds reports whether the value itself, not counting what it points to, has a part that matches.
func (s *shape) holds(match func(*shape) bool) bool {
	return match(s) || s.kind == kindArray && s.elem.holds(match) ||
		slices.ContainsFunc(s.fields, func(f field) bool { return f.shape.holds(match) })
}

// unmarshalsItself reports whether a method that may keep its receiver decodes the value.
func (s *shape) unmarshalsItself() bool { return s.marshaler != nil && s.typ != addrType }

func (s *shape) marshalsByPointer() bool {
	return s.marshaler != nil && !s.typ.Implements(s.marshaler.out)
}

// shapes holds one shape for each type that has been met.
type shapes map[reflect.Type]*shape

// of returns t's shape. Path says where t was found, such as "Order.Items[].Price".
func (known shapes) of(t reflect.Type, path string) (*shape, error) {
	if s := known[t]; s != nil {
		return s, nil
	}
	s := &shape{kind: kindOf(t), typ: t, marshaler: marshalerOf(t)}
	known[t] = s // before its parts, which may lead back to it
	if s.marshaler != nil {
		s.kind = kindMarshaler
	}
	var err error
	switch s.kind {
	case 0:
		err = fmt.Errorf("%s: cannot carry the type %v; %s", path, t, wayOut)
	case kindPointer:
		s.elem, err = known.of(t.Elem(), path)
	case kindSlice, kindArray:
		s.elem, err = known.of(t.Elem(), path+"[]")
	case kindMap:
		if s.key, err = known.of(t.Key(), path+"[key]"); err == nil {
			s.elem, err = known.of(t.Elem(), path+"[]")
		}
	case kindStruct:
		s.fields, err = known.fieldsOf(t, path)
	}
	return s, err
}

const wayOut = "wrap it in a type that marshals itself, or leave the field out with the tag `tungsort:\"-\"`"

func (known shapes) fieldsOf(t reflect.Type, path string) ([]field, error) {
	var fields []field
	for f := range t.Fields() {
		if isLeftOut(f) {
			continue
		}
		if isPrivateToGo(f) {
			return nil, fmt.Errorf("%s: cannot carry the type %v, whose fields are private to package %s; %s", path, t, f.PkgPath, wayOut)
		}
		if tag, tagged := f.Tag.Lookup("tungsort"); tagged {
			return nil, fmt.Errorf("%s.%s: unknown tag %q; the only one is \"-\"", path, f.Name, tag)
		}
		s, err := known.of(f.Type, path+"."+f.Name)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field{f.Name, f.Offset, s})
	}
	return fields, nil
}

// isLeftOut reports whether f is blank, and so holds nothing, or is tagged to be left out.
func isLeftOut(f reflect.StructField) bool { return f.Name == "_" || f.Tag.Get("tungsort") == "-" }

// isPrivateToGo reports whether f is an unexported field of the standard library. A copy of
// those may not mean what the original did (a held mutex, a unique.Handle), and the next
// release of Go may change them, which would lock users out of their saved results.
func isPrivateToGo(f reflect.StructField) bool {
	root, _, _ := strings.Cut(f.PkgPath, "/")
	return slices.Contains(standardLibrary, root)
}

// standardLibrary lists the first elements of its import paths. That a path has no dot does
// not tell: a program's own module may be called "shop".
var standardLibrary = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug
	embed encoding errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path
	plugin reflect regexp runtime slices sort strconv strings structs sync syscall testing text time unicode unique
	unsafe vendor weak`)
