package derive

import (
	"reflect"
	"slices"
)

// mayPointIntoItself reports whether the shape is of a type whose unmarshaling method could
// leave a value pointing into its receiver, as one does that keeps short data in an array of its
// own. A copy of such a value still needs the receiver, whose memory must then not be reused.
//
// It goes by types: whether anything that the value can reach may point to one of its parts.
func (s *shape) mayPointIntoItself() bool {
	if s.marshaler == nil {
		return false
	}
	own := partsOf(s.typ)
	seen := map[reflect.Type]bool{}
	for queue := slices.Clone(own); len(queue) > 0; queue = queue[1:] {
		t := queue[0]
		if seen[t] {
			continue
		}
		seen[t] = true
		var target reflect.Type
		switch t.Kind() {
		case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
			return true
		case reflect.Map:
			queue = slices.Concat(queue, partsOf(t.Key()), partsOf(t.Elem()))
			continue
		case reflect.Pointer, reflect.Slice:
			target = t.Elem()
		case reflect.String:
			target = reflect.TypeFor[byte]()
		default:
			continue
		}
		for target.Kind() == reflect.Array { // A pointer to an array may be to a part of a longer one.
			target = target.Elem()
		}
		if slices.ContainsFunc(own, func(part reflect.Type) bool { return part.Kind() == target.Kind() && part.ConvertibleTo(target) }) {
			return true
		}
		queue = append(queue, partsOf(target)...)
	}
	return false
}

// partsOf returns t, and the types of the fields and elements that lie in a t's own memory.
func partsOf(t reflect.Type) []reflect.Type {
	parts := []reflect.Type{t}
	switch t.Kind() {
	case reflect.Array:
		parts = append(parts, partsOf(t.Elem())...)
	case reflect.Struct:
		for f := range t.Fields() {
			parts = append(parts, partsOf(f.Type)...)
		}
	}
	return parts
}
