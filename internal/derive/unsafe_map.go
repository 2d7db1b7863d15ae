package derive

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// A mapCodec carries the maps of one type. Only package reflect can look inside a map.
type mapCodec struct {
	key, elem  *program
	needsFresh bool      // whether entries must not be decoded in scratch: see mayPointIntoItself
	isStrings  bool      // whether they are of the commonest kind, map[string]string, which needs no reflection
	scratch    sync.Pool // of *mapScratch
}

// A mapScratch is what one map needs while it is encoded or decoded.
type mapScratch struct {
	m, key, elem       reflect.Value  // variables of those types
	mAt, keyAt, elemAt unsafe.Pointer // their addresses
	iter               reflect.MapIter
	entries            []span
	sorted             []byte
}

type span struct{ start, end int }

func newMapCodec(s *shape, key, elem *program) *mapCodec {
	t := s.typ
	c := &mapCodec{
		key: key, elem: elem,
		needsFresh: s.key.holds((*shape).mayPointIntoItself) || s.elem.holds((*shape).mayPointIntoItself),
		isStrings:  t.ConvertibleTo(reflect.TypeFor[map[string]string]()),
	}
	c.scratch.New = func() any {
		m, key, elem := reflect.New(t), reflect.New(t.Key()), reflect.New(t.Elem())
		return &mapScratch{
			m: m.Elem(), key: key.Elem(), elem: elem.Elem(),
			mAt: m.UnsafePointer(), keyAt: key.UnsafePointer(), elemAt: elem.UnsafePointer(),
		}
	}
	return c
}

// release returns scratch to the pool, without any of the user's data. No budget pays
// for the pool, so it does not keep the buffers of a large map.
func (c *mapCodec) release(scratch *mapScratch) {
	const mostKept = 1 << 20
	scratch.m.SetZero()
	if !c.isStrings {
		scratch.key.SetZero()
		scratch.elem.SetZero()
		scratch.iter.Reset(reflect.Value{})
	}
	if cap(scratch.sorted)+cap(scratch.entries)*int(unsafe.Sizeof(span{})) <= mostKept {
		c.scratch.Put(scratch)
	}
}

// encodeMap appends a map, which is one pointer whatever its type.
func (s *step) encodeMap(dst []byte, m unsafe.Pointer, outer *trail) ([]byte, error) {
	if m == nil {
		return append(dst, 0), nil
	}
	t, err := outer.enter(visit{s, m, 0}, len(dst))
	if err != nil {
		return nil, err
	}
	c := s.maps
	scratch := c.scratch.Get().(*mapScratch)
	defer c.release(scratch)
	*(*unsafe.Pointer)(scratch.mAt) = m
	dst = binary.AppendUvarint(dst, uint64(scratch.m.Len())+1)
	first := len(dst)
	scratch.entries = scratch.entries[:0]
	if c.isStrings {
		dst = scratch.appendStrings(dst)
	} else if dst, err = c.appendEntries(dst, scratch, &t); err != nil {
		return nil, err
	}
	scratch.sortEntries(dst, first)
	return dst, nil
}

// appendEntries appends the entries of scratch's map in any order, and notes where each lies.
func (c *mapCodec) appendEntries(dst []byte, scratch *mapScratch, t *trail) (_ []byte, err error) {
	for scratch.iter.Reset(scratch.m); scratch.iter.Next(); {
		scratch.key.SetIterKey(&scratch.iter)
		scratch.elem.SetIterValue(&scratch.iter)
		start := len(dst)
		if dst, err = c.key.encode(dst, scratch.keyAt, t); err != nil {
			return nil, inField("[key]", err)
		}
		if dst, err = c.elem.encode(dst, scratch.elemAt, t); err != nil {
			return nil, inField("[]", err)
		}
		scratch.entries = append(scratch.entries, span{start, len(dst)})
	}
	return dst, nil
}

// appendStrings is appendEntries for a map[string]string.
func (scratch *mapScratch) appendStrings(dst []byte) []byte {
	for key, elem := range *(*map[string]string)(scratch.mAt) {
		start := len(dst)
		dst = appendString(appendString(dst, key), elem)
		scratch.entries = append(scratch.entries, span{start, len(dst)})
	}
	return dst
}

// sortEntries puts the entries, which are dst[first:], in the order of their bytes. So
// equal maps have equal encodings.
func (scratch *mapScratch) sortEntries(dst []byte, first int) {
	if len(scratch.entries) < 2 {
		return
	}
	slices.SortFunc(scratch.entries, func(a, b span) int {
		return bytes.Compare(dst[a.start:a.end], dst[b.start:b.end])
	})
	sorted := scratch.sorted[:0]
	for _, e := range scratch.entries {
		sorted = append(sorted, dst[e.start:e.end]...)
	}
	copy(dst[first:], sorted)
	scratch.sorted = sorted
}

func (s *step) decodeMap(d *decoder) (unsafe.Pointer, error) {
	c := s.maps
	n, err := d.count(c.key.least + c.elem.least)
	if n < 0 {
		return nil, err
	}
	var m reflect.Value
	if c.isStrings {
		m, err = decodeStrings(d, n)
	} else {
		m, err = c.decodeEntries(d, s.typ, n)
	}
	if err != nil {
		return nil, err
	}
	if m.Len() != n {
		return nil, corrupt("two keys of the map are equal, or differed only in what is not carried")
	}
	return m.UnsafePointer(), nil
}

func (c *mapCodec) decodeEntries(d *decoder, t reflect.Type, n int) (reflect.Value, error) {
	m := reflect.MakeMapWithSize(t, n)
	scratch := c.scratch.Get().(*mapScratch)
	defer c.release(scratch)
	d.depth++
	for range n {
		key, elem := scratch.key, scratch.elem
		if c.needsFresh {
			key, elem = reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		}
		key.SetZero()
		elem.SetZero()
		if err := c.key.decode(d, unsafe.Pointer(key.UnsafeAddr())); err != nil {
			return m, inField("[key]", err)
		}
		if err := c.elem.decode(d, unsafe.Pointer(elem.UnsafeAddr())); err != nil {
			return m, inField("[]", err)
		}
		m.SetMapIndex(key, elem)
	}
	d.depth--
	return m, nil
}

// decodeStrings is decodeEntries for a map[string]string.
func decodeStrings(d *decoder, n int) (reflect.Value, error) {
	m := make(map[string]string, n)
	for range n {
		key, hasKey := d.ownBytes(0)
		elem, hasElem := d.ownBytes(0)
		if !hasKey || !hasElem {
			return reflect.Value{}, errCutShort
		}
		m[asString(key)] = asString(elem)
	}
	return reflect.ValueOf(m), nil
}
