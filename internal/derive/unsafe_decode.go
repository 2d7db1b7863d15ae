package derive

import (
	"encoding/binary"
	"net/netip"
	"reflect"
	"time"
	"unsafe"
)

// decode fills the value at base, which must be of the program's type, and zero but for the
// fields that the key restored. Each cast is safe because the step's op and offset were made
// from that type's field. Raw bytes go only into numbers; whatever holds a pointer is
// allocated with its own type and stored through a typed pointer, as the collector needs.
func (p *program) decode(d *decoder, base unsafe.Pointer) error {
	le := binary.LittleEndian
	for i := range p.steps {
		s := &p.steps[i]
		at := unsafe.Add(base, s.offset)
		var err error
		switch s.op {
		case opBool:
			*(*bool)(at), err = d.flag()
		case opWord64:
			if b, ok := d.take(8); ok {
				*(*uint64)(at) = le.Uint64(b)
				continue
			}
			err = errCutShort
		case opWords:
			if b, ok := d.take(s.size); ok {
				for j := 0; j < len(b); j += 8 {
					*(*[8]byte)(unsafe.Add(at, j)) = [8]byte(b[j:])
				}
				continue
			}
			err = errCutShort
		case opWord8, opWord16, opWord32, opCopy:
			err = s.decodeNumbers(d, at)
		case opString:
			if text, ok := d.ownBytes(s.notText); ok {
				*(*string)(at) = asString(text)
				continue
			}
			err = errCutShort
		case opTime:
			err = d.time((*time.Time)(at))
		case opPointer:
			*(*unsafe.Pointer)(at), err = s.decodePointer(d)
		case opSlice:
			err = s.decodeSlice(d, at)
		case opArray:
			err = s.elem.decodeEach(d, at, s.size)
		case opMap:
			*(*unsafe.Pointer)(at), err = s.decodeMap(d)
		case opMarshaler:
			err = s.unmarshal(d, at)
		case opAddr:
			if rest := d.data[d.pos:]; len(rest) > 4 && rest[0] == 4 {
				*(*netip.Addr)(at) = netip.AddrFrom4([4]byte(rest[1:]))
				d.pos += 1 + 4
			} else if body, ok := d.bytes(); ok {
				err = (*netip.Addr)(at).UnmarshalBinary(body)
			} else {
				err = errCutShort
			}
		case opEmpty:
			_, err = d.flag()
		case opFloat32Rest, opFloat64Rest:
			if !d.skipZero() {
				err = s.decodeFloatRest(d, at)
			}
		case opBytesRest:
			var isSet bool
			isSet, err = d.flag()
			if !isSet {
				*(*[]byte)(at) = nil
			}
		case opZone:
			if !d.skipZero() { // The key has restored the time in UTC.
				*(*time.Time)(at), err = d.inZone(*(*time.Time)(at))
			}
		}
		if err != nil {
			return inField(s.path, err)
		}
	}
	return nil
}

func (s *step) decodeNumbers(d *decoder, at unsafe.Pointer) error {
	b, ok := d.take(s.size)
	switch {
	case !ok:
		return errCutShort
	case s.op == opWord8:
		*(*byte)(at) = b[0]
	case s.op == opWord16:
		*(*uint16)(at) = binary.LittleEndian.Uint16(b)
	case s.op == opWord32:
		*(*uint32)(at) = binary.LittleEndian.Uint32(b)
	default:
		copy(unsafe.Slice((*byte)(at), s.size), b)
	}
	return nil
}

// asString is for bytes from decoder.own, which nothing else holds, so they never change.
func asString(owned []byte) string { return unsafe.String(unsafe.SliceData(owned), len(owned)) }

func (s *step) decodeFloatRest(d *decoder, at unsafe.Pointer) error {
	hasBits, err := d.flag()
	if !hasBits {
		return err
	}
	b, ok := d.take(int(s.typ.Size()))
	switch {
	case !ok:
		return errCutShort
	case s.op == opFloat32Rest:
		*(*uint32)(at) = binary.LittleEndian.Uint32(b)
	default:
		*(*uint64)(at) = binary.LittleEndian.Uint64(b)
	}
	return nil
}

func (s *step) decodePointer(d *decoder) (unsafe.Pointer, error) {
	isSet, err := d.flag()
	if !isSet {
		return nil, err
	}
	if err := d.claim(1, s.elem.least); err != nil {
		return nil, err
	}
	var target unsafe.Pointer
	if s.elem.isPlain {
		target = allocatePlain(s.elem.size)
	} else {
		target = reflect.New(s.elem.typ).UnsafePointer()
	}
	d.depth++
	err = s.elem.decode(d, target)
	d.depth--
	return target, err
}

func (s *step) decodeSlice(d *decoder, at unsafe.Pointer) error {
	n, err := d.count(s.elem.least)
	if n < 0 {
		return err
	}
	slice := (*sliceHeader)(at)
	if n == 0 || s.elem.isPlain {
		slice.data, slice.cap = allocatePlain(uintptr(n)*s.elem.size), n
	} else {
		// Unlike reflect.MakeSlice, Grow allocates the elements alone. It keeps no pointer
		// to the slice's header, which may be on the stack, so hiding that is safe.
		reflect.ValueOf(pointingTo(s.nilPointer, hide(at))).Elem().Grow(n)
	}
	slice.len = n
	d.depth++
	err = s.elem.decodeEach(d, slice.data, n)
	d.depth--
	return err
}

// allocatePlain returns memory for values that hold no pointers, aligned for any. It is
// not nil even if size is 0.
func allocatePlain(size uintptr) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(make([]uint64, (size+7)/8)))
}

// decodeEach fills the n values that lie side by side from first on.
func (p *program) decodeEach(d *decoder, first unsafe.Pointer, n int) error {
	if p.isPlain {
		b, ok := d.take(n * int(p.size))
		if !ok {
			return errCutShort
		}
		copy(unsafe.Slice((*byte)(first), len(b)), b)
		return nil
	}
	for i := range n {
		if err := p.decode(d, unsafe.Add(first, uintptr(i)*p.size)); err != nil {
			return inElement(i, err)
		}
	}
	return nil
}
