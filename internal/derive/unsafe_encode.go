package derive

import (
	"encoding/binary"
	"math"
	"net/netip"
	"time"
	"unsafe"
)

// A sliceHeader is the layout of any slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// encode appends the value at base, which must be of the program's type. Each cast is safe
// because the step's op and offset were made from that type's field.
func (p *program) encode(dst []byte, base unsafe.Pointer, t *trail) ([]byte, error) {
	le := binary.LittleEndian
	for i := range p.steps {
		s := &p.steps[i]
		at := unsafe.Add(base, s.offset)
		var err error
		switch s.op {
		case opBool, opWord8:
			dst = append(dst, *(*byte)(at))
		case opWord16:
			dst = le.AppendUint16(dst, *(*uint16)(at))
		case opWord32:
			dst = le.AppendUint32(dst, *(*uint32)(at))
		case opWord64:
			dst = le.AppendUint64(dst, *(*uint64)(at))
		case opWords:
			for j := 0; j < s.size; j += 8 {
				dst = le.AppendUint64(dst, le.Uint64((*[8]byte)(unsafe.Add(at, j))[:]))
			}
		case opCopy:
			dst = append(dst, unsafe.Slice((*byte)(at), s.size)...)
		case opString:
			dst = appendString(dst, *(*string)(at))
		case opTime:
			instant := (*time.Time)(at)
			dst = le.AppendUint32(le.AppendUint64(dst, uint64(instant.Unix())), uint32(instant.Nanosecond()))
			fallthrough
		case opZone:
			if instant := (*time.Time)(at); instant.Location() == time.UTC {
				dst = append(dst, zoneUTC)
			} else {
				dst = appendZone(dst, *instant)
			}
		case opPointer:
			dst, err = s.encodePointer(dst, *(*unsafe.Pointer)(at), t)
		case opSlice:
			dst, err = s.encodeSlice(dst, (*sliceHeader)(at), t)
		case opArray:
			dst, err = s.elem.encodeEach(dst, at, s.size, t)
		case opMap:
			dst, err = s.encodeMap(dst, *(*unsafe.Pointer)(at), t)
		case opMarshaler:
			dst, err = s.marshal(dst, at)
		case opAddr:
			if addr := (*netip.Addr)(at); addr.Is4() {
				four := addr.As4()
				dst = le.AppendUint32(append(dst, 4), le.Uint32(four[:]))
			} else {
				dst, err = s.marshal(dst, at)
			}
		case opEmpty:
			dst = append(dst, 0)
		case opFloat32Rest:
			if f := *(*float32)(at); isKeptByKey(float64(f)) {
				dst = append(dst, 0)
			} else {
				dst = le.AppendUint32(append(dst, 1), math.Float32bits(f))
			}
		case opFloat64Rest:
			if f := *(*float64)(at); isKeptByKey(f) {
				dst = append(dst, 0)
			} else {
				dst = le.AppendUint64(append(dst, 1), math.Float64bits(f))
			}
		case opBytesRest:
			dst = appendFlag(dst, *(*[]byte)(at) != nil)
		}
		if err != nil {
			return nil, inField(s.path, err)
		}
	}
	return dst, nil
}

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func appendFlag(dst []byte, set bool) []byte {
	if set {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// isKeptByKey reports whether a key gives f back bit for bit: it is neither -0 nor a NaN.
func isKeptByKey(f float64) bool { return !math.IsNaN(f) && math.Float64bits(f) != 1<<63 }

func (s *step) encodePointer(dst []byte, target unsafe.Pointer, outer *trail) ([]byte, error) {
	if target == nil {
		return append(dst, 0), nil
	}
	t, err := outer.enter(visit{s, target, 1}, len(dst))
	if err != nil {
		return nil, err
	}
	return s.elem.encode(append(dst, 1), target, &t)
}

func (s *step) encodeSlice(dst []byte, slice *sliceHeader, outer *trail) ([]byte, error) {
	if slice.data == nil {
		return append(dst, 0), nil
	}
	t, err := outer.enter(visit{s, slice.data, slice.len}, len(dst))
	if err != nil {
		return nil, err
	}
	return s.elem.encodeEach(binary.AppendUvarint(dst, uint64(slice.len)+1), slice.data, slice.len, &t)
}

// encodeEach appends the n values that lie side by side from first on.
func (p *program) encodeEach(dst []byte, first unsafe.Pointer, n int, t *trail) ([]byte, error) {
	if p.isPlain {
		return append(dst, unsafe.Slice((*byte)(first), uintptr(n)*p.size)...), nil
	}
	for i := range n {
		var err error
		dst, err = p.encode(dst, unsafe.Add(first, uintptr(i)*p.size), t)
		if err != nil {
			return nil, inElement(i, err)
		}
	}
	return dst, nil
}

// A visit is a pointer, slice or map that the encoder goes into. Addresses are only compared.
type visit struct {
	step    *step
	address unsafe.Pointer
	len     int
}

// A trail is the way from a record down to the part that is being encoded.
//
// It finds a cycle by Brent's method, which needs no list of visits: remember the visit at
// each depth that is a power of two, and compare the deeper ones with it. So the encoder goes
// round a cycle at most three times, and not until the depth or the size runs out.
type trail struct {
	depth      int
	remembered visit
}

// enter returns the trail one visit deeper. Size is how many bytes have been written.
func (t *trail) enter(v visit, size int) (trail, error) {
	switch {
	case v == t.remembered:
		return trail{}, errCycle
	case t.depth == maxDepth:
		return trail{}, errTooDeep
	case size >= maxSize:
		return trail{}, errTooLarge
	case t.depth&(t.depth+1) == 0:
		return trail{t.depth + 1, v}, nil
	}
	return trail{t.depth + 1, t.remembered}, nil
}
