package derive

import (
	"encoding/binary"
	"reflect"
	"slices"
	"unsafe"
)

// methods call the marshaling methods of the value at an address.
type methods struct {
	appendTo  func(dst []byte, at unsafe.Pointer) ([]byte, error)
	unmarshal func(at unsafe.Pointer, data []byte) error
}

// bind returns the methods of a type whose pointer implements the interfaces Out and In.
func bind[Out, In any](t reflect.Type, appendTo func(Out, []byte) ([]byte, error), unmarshal func(In, []byte) error) methods {
	pointer := reflect.Zero(reflect.PointerTo(t)).Interface()
	out, in := pointer.(Out), pointer.(In)
	return methods{
		appendTo:  func(dst []byte, at unsafe.Pointer) ([]byte, error) { return appendTo(pointingTo(out, at), dst) },
		unmarshal: func(at unsafe.Pointer, data []byte) error { return unmarshal(pointingTo(in, at), data) },
	}
}

// pointingTo returns an interface that holds a *T, with another *T in it. An interface is
// two words, its type and then the pointer itself. Reflection does the same, but looks
// up the type and its methods each time, which takes longer than most of the methods do.
func pointingTo[Interface any](i Interface, at unsafe.Pointer) Interface {
	(*[2]unsafe.Pointer)(unsafe.Pointer(&i))[1] = at
	return i
}

// hide returns its argument, by a way that the compiler's escape analysis cannot follow.
//
// A method may keep its receiver, so the compiler would move every record to the heap on the
// chance that it has a marshaler. Hiding is safe because a method that gets a pointer gets
// one to the heap: a record with such a field is copied there first (see New), and what a
// record points to was there before the call. A method with a value receiver gets a copy.
//
// The directives keep the stack from moving while the address is only a number.
//
//go:nosplit
//go:nocheckptr
func hide(at unsafe.Pointer) unsafe.Pointer {
	address := uintptr(at)
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}

// marshal appends the length of what the value's method writes, and then that.
func (s *step) marshal(dst []byte, at unsafe.Pointer) ([]byte, error) {
	// Leave one byte for the length, and let the method write after it.
	dst = append(dst, 0)
	start := len(dst)
	body, err := s.methods.appendTo(dst[start:], hide(at))
	if err != nil {
		return nil, err
	}
	dst = append(dst, body...)
	if len(body) < 0x80 {
		dst[start-1] = byte(len(body))
		return dst, nil
	}
	var length [binary.MaxVarintLen64]byte
	return slices.Replace(dst, start-1, start, binary.AppendUvarint(length[:0], uint64(len(body)))...), nil
}

// unmarshal gives the method a copy of its bytes. The record lies in the sorter's pages, so a
// method that kept or changed those, as many do, would damage values or crash the process.
func (s *step) unmarshal(d *decoder, at unsafe.Pointer) error {
	body, ok := d.ownBytes(s.notText)
	if !ok {
		return errCutShort
	}
	return s.methods.unmarshal(hide(at), body)
}
