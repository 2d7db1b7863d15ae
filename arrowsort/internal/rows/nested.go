package rows

import (
	"bytes"
	"sort"
)

// This file has the codecs of the types with children, but for dictionaries.

// listCodec writes each list's length and elements. A map is a list of structs.
type listCodec struct {
	element     *field
	offsetWidth int
	view        bool // the array has a length for each list
}

// elements returns the indexes in the child of the list in a slot.
func (c listCodec) elements(s *source, slot int) (from, to int) {
	if s.isNull(slot) {
		return 0, 0
	}
	from = intAt(s.values, c.offsetWidth, slot)
	if c.view {
		return from, from + intAt(s.extra, c.offsetWidth, slot)
	}
	return from, intAt(s.values, c.offsetWidth, slot+1)
}

func (c listCodec) size(s *source, from, to int) (size int) {
	for slot := from; slot < to; slot++ {
		first, end := c.elements(s, slot)
		size += 2*c.offsetWidth + c.element.size(&s.children[0], first, end)
	}
	return size
}

func (c listCodec) encode(dst []byte, s *source, from, to int) []byte {
	for slot := from; slot < to; slot++ {
		first, end := c.elements(s, slot)
		dst = c.element.encode(appendLength(dst, end-first), &s.children[0], first, end)
	}
	return dst
}

func (c listCodec) decode(b *builder, src []byte, n int) []byte {
	child := &b.children[0]
	for range n {
		length, rest := readLength(src)
		src = c.element.decode(child, rest, length)
		if c.view {
			b.checkInt(c.offsetWidth, child.length)
			b.appendInt(&b.values, c.offsetWidth, child.length-length)
			b.appendInt(&b.extra, c.offsetWidth, length)
		} else {
			b.appendInt(&b.values, c.offsetWidth, child.length)
		}
	}
	return src
}

// structCodec writes one child after another. A fixed-size list is a struct with one
// child, which has several values for each of the parent's.
type structCodec struct {
	children []*field
	each     int
}

func (c structCodec) size(s *source, from, to int) (size int) {
	for i, child := range c.children {
		size += child.size(&s.children[i], from*c.each, to*c.each)
	}
	return size
}

func (c structCodec) encode(dst []byte, s *source, from, to int) []byte {
	for i, child := range c.children {
		dst = child.encode(dst, &s.children[i], from*c.each, to*c.each)
	}
	return dst
}

func (c structCodec) decode(b *builder, src []byte, n int) []byte {
	for i, child := range c.children {
		src = child.decode(&b.children[i], src, n*c.each)
	}
	return src
}

// sparseUnionCodec writes the type codes, and then the children as a struct's.
type sparseUnionCodec struct{ children structCodec }

func (c sparseUnionCodec) size(s *source, from, to int) int {
	return to - from + c.children.size(s, from, to)
}

func (c sparseUnionCodec) encode(dst []byte, s *source, from, to int) []byte {
	return c.children.encode(append(dst, s.values[from:to]...), s, from, to)
}

func (c sparseUnionCodec) decode(b *builder, src []byte, n int) []byte {
	copy(b.values.extend(n), src)
	return c.children.decode(b, src[n:], n)
}

// denseUnionCodec writes each value after its type code.
type denseUnionCodec struct {
	children []*field
	childOf  []int // by type code
}

const unionOffsetWidth = 4

func (c denseUnionCodec) size(s *source, from, to int) (size int) {
	for slot := from; slot < to; slot++ {
		child, i := c.childOf[s.values[slot]], intAt(s.extra, unionOffsetWidth, slot)
		size += 1 + unionOffsetWidth + c.children[child].size(&s.children[child], i, i+1)
	}
	return size
}

func (c denseUnionCodec) encode(dst []byte, s *source, from, to int) []byte {
	for slot := from; slot < to; slot++ {
		child, i := c.childOf[s.values[slot]], intAt(s.extra, unionOffsetWidth, slot)
		dst = c.children[child].encode(append(dst, s.values[slot]), &s.children[child], i, i+1)
	}
	return dst
}

func (c denseUnionCodec) decode(b *builder, src []byte, n int) []byte {
	for range n {
		child := c.childOf[src[0]]
		b.values.extend(1)[0] = src[0]
		b.appendInt(&b.extra, unionOffsetWidth, b.children[child].length)
		src = c.children[child].decode(&b.children[child], src[1:], 1)
	}
	return src
}

// runCodec writes the length and value of each run of a run-end encoded array.
type runCodec struct {
	value    *field
	endWidth int
}

// end returns the slot after the last one of a run.
func (c runCodec) end(s *source, run int) int {
	ends := &s.children[0]
	return intAt(ends.values, c.endWidth, ends.offset+run)
}

// runOf returns the index of the run that covers a slot.
func (c runCodec) runOf(s *source, slot int) int {
	return sort.Search(s.children[0].data.Len(), func(run int) bool { return c.end(s, run) > slot })
}

// eachRun calls visit with the index of each run in the slots [from, to), and the
// number of those slots that it covers.
func (c runCodec) eachRun(s *source, from, to int, visit func(run, length int)) {
	for run := c.runOf(s, from); from < to; run++ {
		next := min(c.end(s, run), to)
		visit(run, next-from)
		from = next
	}
}

func (c runCodec) size(s *source, from, to int) (size int) {
	c.eachRun(s, from, to, func(run, _ int) { size += lengthSize + c.value.size(&s.children[1], run, run+1) })
	return size
}

func (c runCodec) encode(dst []byte, s *source, from, to int) []byte {
	c.eachRun(s, from, to, func(run, length int) {
		dst = c.value.encode(appendLength(dst, length), &s.children[1], run, run+1)
	})
	return dst
}

func (c runCodec) decode(b *builder, src []byte, n int) []byte {
	ends := &b.children[0]
	for end := b.length; end < b.length+n; {
		length, value := readLength(src)
		// No encoded value is the start of another, so a match is the same value, and
		// its run only grows.
		if b.lastRun != nil && bytes.HasPrefix(value, b.lastRun) {
			src = value[len(b.lastRun):]
			ends.values.bytes = ends.values.bytes[:len(ends.values.bytes)-c.endWidth]
		} else {
			src = c.value.decode(&b.children[1], value, 1)
			b.lastRun = value[:len(value)-len(src)]
			ends.length++
		}
		end += length
		b.appendInt(&ends.values, c.endWidth, end)
	}
	return src
}
