package derive

import (
	"encoding/binary"
	"reflect"
	"slices"
)

// An op is what a step does. Each has a case in the encoder and in the decoder.
type op uint8

const (
	opBool op = iota
	opWord8
	opWord16
	opWord32
	opWord64
	opWords // an opCopy of a few times eight bytes, which a loop moves faster than a call
	opCopy  // numbers that lie in memory just as they are encoded
	opString
	opTime
	opPointer
	opSlice
	opArray
	opMap
	opMarshaler
	opAddr  // an opMarshaler for a netip.Addr, whose methods are known to keep nothing
	opEmpty // a byte for what has no others, so that every element takes room: see decoder.claim

	// These carry what the key does not keep of a field.
	opFloat32Rest
	opFloat64Rest
	opBytesRest
	opZone
)

// isCopy reports whether the op carries numbers, in a fixed number of bytes.
func (o op) isCopy() bool { return opWord8 <= o && o <= opCopy }

// A step carries one field, or several numbers that lie side by side.
type step struct {
	op     op
	offset uintptr      // from the start of the value that the program runs on
	size   int          // the bytes of an opCopy, or the elements of an opArray
	typ    reflect.Type // the field's
	path   string       // the field's, such as ".Address.City"
	elem   *program     // for a pointer, slice, array or map
	// notText is at most how many of the record's bytes after this step's are not text. It only
	// sizes an allocation: see decoder.own.
	notText int

	maps       *mapCodec
	methods    methods
	nilPointer any // a nil pointer to a slice's type: see pointingTo
}

// A program carries the values of one type. The fields of nested structs are steps
// of the same program, so nesting costs nothing for a record.
type program struct {
	steps   []step
	typ     reflect.Type
	size    uintptr // of a value in memory
	least   int     // the fewest bytes that a value is encoded in, not counting what it points to
	isPlain bool    // whether a value's encoding is just its memory
	notText int     // of a record's program, as a step before its first would have it
}

var isLittleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// A compiler turns shapes into programs.
type compiler struct {
	programs map[*shape]*program
	// unfilled holds the shapes whose programs are referred to, but have no steps yet. Filling
	// them later, and not on the spot, is what lets a type refer to itself.
	unfilled []*shape
}

// compile returns the program for a record's value. It leaves out what the columns
// hold already, and marks those as restored.
func compile(root *shape, columns []column) *program {
	c := compiler{programs: map[*shape]*program{}}
	p := &program{typ: root.typ, size: root.typ.Size()}
	c.add(p, root, 0, "", columns)
	p.countNotText()
	for len(c.unfilled) > 0 {
		s := c.unfilled[0]
		c.unfilled = c.unfilled[1:]
		c.add(c.programs[s], s, 0, "", nil)
	}
	return p
}

// countNotText sets notText for a record's program and its steps.
func (p *program) countNotText() {
	p.notText = maxSize // until a step may have text
	fixed := 0
	for i := len(p.steps) - 1; i >= 0; i-- {
		s := &p.steps[i]
		s.notText = p.notText
		switch {
		case s.op.isCopy():
			fixed += s.size
		case s.op == opTime:
			fixed += instantSize + 1
		default:
			fixed++
		}
		if p.notText < maxSize || s.op == opString || s.op == opMarshaler || s.elem != nil && !s.elem.isPlain || s.op == opMap {
			p.notText = fixed
		}
	}
}

// programOf returns the program for a shape, which may have no steps until compile returns.
func (c *compiler) programOf(s *shape) *program {
	if c.programs[s] == nil {
		c.programs[s] = &program{typ: s.typ, size: s.typ.Size(), least: leastBytes(s), isPlain: isPlain(s)}
		c.unfilled = append(c.unfilled, s)
	}
	return c.programs[s]
}

// add appends to p the steps for a part of its value.
func (c *compiler) add(p *program, s *shape, offset uintptr, path string, columns []column) {
	next := step{offset: offset, typ: s.typ, path: path}
	at := slices.IndexFunc(columns, func(c column) bool { return c.path == path })
	switch {
	case at >= 0 && canRestore(s):
		columns[at].restore()
		if rest, isLossy := restOps[s.kind]; isLossy {
			next.op = rest
			p.steps = append(p.steps, next)
		}
	case isEmpty(s):
		next.op = opEmpty
		p.steps = append(p.steps, next)
	case s.kind == kindStruct:
		for _, f := range s.fields {
			c.add(p, f.shape, offset+f.offset, path+"."+f.name, columns)
		}
	case isPlain(s):
		p.addPlain(next, int(s.typ.Size()))
	case s.kind.isNumber():
		p.addWords(next, s.kind)
	default:
		next.op = ops[s.kind]
		if s.elem != nil {
			next.elem = c.programOf(s.elem)
		}
		switch s.kind {
		case kindSlice:
			next.nilPointer = reflect.Zero(reflect.PointerTo(s.typ)).Interface()
		case kindArray:
			next.size = s.typ.Len()
		case kindMarshaler:
			next.methods = s.marshaler.bind(s.typ)
			if s.typ == addrType {
				next.op = opAddr
			}
		case kindMap:
			next.maps = newMapCodec(s, c.programOf(s.key), next.elem)
		}
		p.steps = append(p.steps, next)
	}
}

var (
	ops = map[kind]op{
		kindBool: opBool, kindString: opString, kindTime: opTime, kindPointer: opPointer,
		kindSlice: opSlice, kindArray: opArray, kindMap: opMap, kindMarshaler: opMarshaler,
	}
	restOps = map[kind]op{kindFloat32: opFloat32Rest, kindFloat64: opFloat64Rest, kindSlice: opBytesRest, kindTime: opZone}
	wordOps = map[int]op{1: opWord8, 2: opWord16, 4: opWord32, 8: opWord64}
)

// addPlain adds a step that copies size bytes, and joins it to such a step that ends where it starts.
func (p *program) addPlain(next step, size int) {
	next.size = size
	if n := len(p.steps); n > 0 {
		last := p.steps[n-1]
		if last.op.isCopy() && last.offset+uintptr(last.size) == next.offset && isLittleEndian {
			next, p.steps = last, p.steps[:n-1]
			next.size += size
		}
	}
	next.op = opCopy
	if word, isWord := wordOps[next.size]; isWord && (isLittleEndian || next.size == 1) {
		next.op = word
	} else if next.size%8 == 0 && next.size <= 32 {
		next.op = opWords
	}
	p.steps = append(p.steps, next)
}

// addWords adds the steps for a number on a big-endian machine.
func (p *program) addWords(next step, k kind) {
	next.size = int(next.typ.Size())
	if k == kindComplex64 || k == kindComplex128 {
		next.size /= 2
		next.op = wordOps[next.size]
		p.steps = append(p.steps, next)
		next.offset += uintptr(next.size)
	}
	next.op = wordOps[next.size]
	p.steps = append(p.steps, next)
}

// canRestore reports whether a key field of this shape can be made from its column.
func canRestore(s *shape) bool {
	return s.kind != kindPointer && s.kind != kindMarshaler && (s.elem == nil || s.elem.kind == kindUint8)
}

func isEmpty(s *shape) bool {
	return s.kind == kindStruct && len(s.fields) == 0 || s.kind == kindArray && s.typ.Len() == 0
}

// isPlain reports whether a value is numbers alone, which lie in memory as they are encoded.
func isPlain(s *shape) bool {
	switch {
	case isEmpty(s):
		return false
	case s.kind == kindArray:
		return isPlain(s.elem)
	case s.kind == kindStruct:
		hasOther := slices.ContainsFunc(s.fields, func(f field) bool { return !isPlain(f.shape) })
		return !hasOther && leastBytes(s) == int(s.typ.Size()) // no padding, and no field left out
	}
	return s.kind.isNumber() && (isLittleEndian || s.typ.Size() == 1)
}

// leastBytes returns the size of the shortest encoding, which is never 0.
func leastBytes(s *shape) int {
	switch {
	case isEmpty(s):
		return 1
	case s.kind.isNumber():
		return int(s.typ.Size())
	case s.kind == kindTime:
		return instantSize + 1
	case s.kind == kindArray:
		return s.typ.Len() * leastBytes(s.elem)
	case s.kind == kindStruct:
		sum := 0
		for _, f := range s.fields {
			sum += leastBytes(f.shape)
		}
		return sum
	}
	return 1
}
