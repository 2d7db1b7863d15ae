package derive

import (
	"encoding"
	"reflect"
)

// A marshaler is a pair of methods with which a type turns itself into bytes and back.
type marshaler struct {
	format  string // its name in a description
	out, in reflect.Type
	bind    func(t reflect.Type) methods
}

// These are gob.GobEncoder and gob.GobDecoder, without linking package gob.
type (
	gobEncoder interface{ GobEncode() ([]byte, error) }
	gobDecoder interface{ GobDecode([]byte) error }
)

// marshalers are in order of preference. Appenders need not allocate. Gob comes before
// text because a big.Float has both, and its text does not keep its precision.
var marshalers = []*marshaler{
	newMarshaler("binary", encoding.BinaryAppender.AppendBinary, encoding.BinaryUnmarshaler.UnmarshalBinary),
	newMarshaler("binary", appending(encoding.BinaryMarshaler.MarshalBinary), encoding.BinaryUnmarshaler.UnmarshalBinary),
	newMarshaler("gob", appending(gobEncoder.GobEncode), gobDecoder.GobDecode),
	newMarshaler("text", encoding.TextAppender.AppendText, encoding.TextUnmarshaler.UnmarshalText),
	newMarshaler("text", appending(encoding.TextMarshaler.MarshalText), encoding.TextUnmarshaler.UnmarshalText),
}

func newMarshaler[Out, In any](format string, appendTo func(Out, []byte) ([]byte, error), unmarshal func(In, []byte) error) *marshaler {
	return &marshaler{
		format: format, out: reflect.TypeFor[Out](), in: reflect.TypeFor[In](),
		bind: func(t reflect.Type) methods { return bind(t, appendTo, unmarshal) },
	}
}

func appending[Out any](marshal func(Out) ([]byte, error)) func(Out, []byte) ([]byte, error) {
	return func(v Out, dst []byte) ([]byte, error) {
		data, err := marshal(v)
		return append(dst, data...), err
	}
}

// marshalerOf returns the methods that carry t, or nil if t is to be carried by its kind.
func marshalerOf(t reflect.Type) *marshaler {
	if t == timeType || t.Kind() == reflect.Array && hasBytes(t) {
		return nil // A time's methods lose its zone's name, and a UUID's only allocate a copy.
	}
	k := kindOf(t)
	isScalar := k == kindBool || k.isNumber() || k == kindString || k == kindSlice && hasBytes(t)
	pointer := reflect.PointerTo(t)
	for _, m := range marshalers {
		if m.format == "text" && isScalar {
			break // An enum's or a net.IP's text is for people: the value itself is exact, and shorter.
		}
		if pointer.Implements(m.out) && pointer.Implements(m.in) && !embeds(t, m.out) && !embeds(t, m.in) {
			return m
		}
	}
	return nil
}

// hasBytes reports whether the elements of a slice or array type are bytes.
func hasBytes(t reflect.Type) bool { return t.Elem().Kind() == reflect.Uint8 }

// embeds reports whether t is a struct that embeds a type with the method. Then t's method
// may be the promoted one, which knows nothing of t's other fields: a struct that embeds
// time.Time has a MarshalBinary that writes only the time. Reflection cannot tell a
// promoted method from a declared one, so neither is trusted.
func embeds(t, method reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		if f.Anonymous && (f.Type.Implements(method) || reflect.PointerTo(f.Type).Implements(method)) {
			return true
		}
	}
	return false
}
