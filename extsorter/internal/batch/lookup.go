package batch

import (
	"cmp"
	"encoding/binary"

	"github.com/tungsort/tungsort/internal/record"
)

// This file looks many keys up in a batch's table at once. A lookup has two cache misses, one for
// the slot and one for the record. So it is cut into three short loops over a group of records:
// hash the keys, guess their records, and fold. The guess takes no branch, so its misses overlap.

// lookups is the size of a group. BenchmarkCombine in the root package chose it.
const lookups = 128

// addHashed is Add with equal keys folded.
func (b *Keyed) addHashed(records record.Block) (rest record.Block, outgrown *record.Record) {
	// Keys that lie within the first word of a fixed layout have a way of their own.
	words := records.Layout == b.layout && b.layout.KeyLen <= 8 && b.layout.Size >= 8 && !b.table.grows
	words = words && (b.Combine == nil || b.layout.Size > b.layout.KeyLen) // see part
	var hashes [lookups]uint64
	var guesses [lookups]uint32
	for records.Count > 0 {
		n := min(records.Count, lookups)
		b.table.hashKeys(hashes[:n], &records, words)
		guess(guesses[:n], hashes[:n], b.table.slots, b.table.tagMask, b.views[0], min(cmp.Or(b.layout.Size, 48), 64))
		for i := 0; i < n; i++ {
			if words {
				var done int
				done, outgrown = b.foldWords(guesses[i:n], records.Data)
				i, b.received = i+done, b.received+done
				records.Data, records.Count = records.Data[done*records.Size:], records.Count-done
			}
			if i < n && outgrown == nil {
				var added bool
				if added, outgrown = b.addOne(&records, hashes[i]); !added {
					return records, nil
				}
				records.Data, records.Count = records.Data[records.SizeOf(records.Data):], records.Count-1
			}
			if outgrown != nil {
				return records, outgrown
			}
		}
	}
	return records, nil
}

// keyMask returns the bits of a record's first word that are its key, which has at most 8 bytes.
func keyMask(layout record.Layout) uint64 { return ^(^uint64(0) << (8 * uint(layout.KeyLen))) }

func (t *table) hashKeys(hashes []uint64, records *record.Block, words bool) {
	if words {
		hashWords(hashes, records.Data, records.Size, keyMask(records.Layout), t.salt)
		return
	}
	data := records.Data
	for i := range hashes {
		hashes[i], data = t.hash(records.Key(data)), data[records.SizeOf(data):]
	}
}

// hashWords is a function of its own, so that its loop has all the registers.
//
//go:noinline
func hashWords(hashes []uint64, data []byte, size int, mask uint64, salt salt) {
	at := 0
	for i := range hashes {
		hashes[i] = salt.hash(binary.LittleEndian.Uint64(data[at:at+8:at+8]) & mask)
		at += size
	}
}

// foldWords is addOne for records whose keys are within their first word. It stops before one whose
// guess is wrong, and returns how many it has folded.
func (b *Keyed) foldWords(guesses []uint32, data []byte) (done int, outgrown *record.Record) {
	keyLen, size, mask := b.layout.KeyLen, b.layout.Size, keyMask(b.layout)
	combine := b.Combine
	data = data[:len(guesses)*size]
	for i, guess := range guesses {
		at, next := int(guess)-1, i*size
		if at < 0 || (wordAt(b.data, at)^wordAt(data, next))&mask != 0 {
			return i, nil
		}
		if combine == nil {
			continue
		}
		old := part(b.data, at+keyLen, size-keyLen)
		acc := combine(part(data, next, keyLen), old, part(data, next+keyLen, size-keyLen))
		if len(acc) != len(old) {
			return i + 1, b.evict(int(guesses[i])-1, acc)
		}
		if !sameStart(acc, old) {
			copy(old, acc)
		}
	}
	return len(guesses), nil
}
