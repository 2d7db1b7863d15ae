package rows

// This file writes the keys of structs and lists, which order as DuckDB's do.
//
// Such a key starts with the mark of a null or of a value. A struct's goes on with the
// keys of its fields. A list's has a byte that says "more" before the key of each element,
// and one that says "end" after the last. "End" sorts first, so [1] comes before [1, 0];
// in a descending key the two bytes trade places.

// elements returns the indexes in the child of the list in a slot.
func (k *keyColumn) elements(s *source, slot int) (from, to int) {
	if fixed, ok := k.value.codec.(structCodec); ok {
		return slot * fixed.each, (slot + 1) * fixed.each
	}
	return k.value.codec.(listCodec).elements(s, slot)
}

func (k *keyColumn) measureNested(s *source, slots, sizes []int) {
	for i, slot := range slots {
		switch {
		case slot == nullSlot:
		case k.kind == structKey:
			for j, part := range k.parts {
				sizes[i] += part.measureOne(&s.children[j], slot)
			}
		default:
			for element, end := k.elements(s, slot); element < end; element++ {
				sizes[i] += 1 + k.parts[0].measureOne(&s.children[0], element)
			}
		}
	}
}

// measureOne returns the most that the key of the value at an index takes.
func (k *keyColumn) measureOne(s *source, index int) int {
	size, slot := [1]int{k.fixedSize()}, [1]int{}
	k.measure(s, index, size[:], slot[:])
	return size[0]
}

func (k *keyColumn) encodeNested(s *source, slots []int, buf padded, pos []int) {
	for i, p := range pos {
		switch slot := slots[i]; {
		case slot == nullSlot:
			pos[i] = k.putNull(buf, p, 0)
		case k.kind == structKey:
			buf[p], pos[i] = notNull, k.encodeFields(s, slot, buf, p+1)
		default:
			buf[p], pos[i] = notNull, k.encodeElements(s, slot, buf, p+1)
		}
	}
}

// encodeFields writes the struct in a slot at p, and returns its end.
func (k *keyColumn) encodeFields(s *source, slot int, buf padded, p int) int {
	for i, part := range k.parts {
		p = part.encodeOne(&s.children[i], slot, buf, p)
	}
	return p
}

// encodeElements writes the list in a slot at p, and returns its end.
func (k *keyColumn) encodeElements(s *source, slot int, buf padded, p int) int {
	end, more := byte(0), byte(1)
	if k.Descending {
		end, more = more, end
	}
	for element, to := k.elements(s, slot); element < to; element++ {
		buf[p] = more
		p = k.parts[0].encodeOne(&s.children[0], element, buf, p+1)
	}
	buf[p] = end
	return p + 1
}

// encodeOne writes the key of the value at an index at p, and returns its end.
func (k *keyColumn) encodeOne(s *source, index int, buf padded, p int) int {
	pos, slot := [1]int{p}, [1]int{}
	k.encode(s, index, buf, pos[:], slot[:])
	return pos[0]
}
