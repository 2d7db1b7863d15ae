package merge

import (
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/record"
)

// A record too wide for a block's buffer stays in its file until the output has come to it.
// Until then a stand-in takes its part in cuts: a key that is not after the record's own. So
// one wide buffer serves a merge, however many of its chains have a wide record next.

// noteWide makes the stand-in for the wide record that a load has come to, if there can be one.
func (m *Merge) noteWide(in *input, head record.Entry) {
	key := head[record.Header:]
	whole := head.KeyLen() <= len(key)
	in.standIn = record.Record{Prefix: head.Prefix(), Null: head.Null(), Key: append(in.standIn.Key[:0], key[:min(head.KeyLen(), len(key))]...)}
	// The start of a key says nothing to a comparator. In bytes, it comes before the key.
	in.standsIn = whole || m.Order.Compare == nil
	if !whole && m.Order.ByKey && m.Order.Descending && !in.standIn.Null {
		// In a descending order the stand-in must be greater than the key. So raise the last
		// byte that can rise: every key that starts with "ab" is below "ac".
		key = in.standIn.Key
		for len(key) > 0 && key[len(key)-1] == 0xff {
			key = key[:len(key)-1]
		}
		if in.standsIn = len(key) > 0; in.standsIn {
			key[len(key)-1]++
			in.standIn.Key, in.standIn.Prefix = key, keys.Prefix(key)
		}
	}
}

// takeWideBuffer finds memory for an input's wide record. One that has a stand-in gets it
// only if the merge has some to spare.
func (m *Merge) takeWideBuffer(in *input, next *block) bool {
	urgent := !in.standsIn && in.uncut == 0
	switch {
	case urgent && m.wide != nil && len(m.wide) >= in.need:
		next.buffer, next.source, m.wide = m.wide[:in.need], wideBuffer, nil
		return true
	case !urgent && m.wideRoom < int64(in.need):
		return false
	}
	// If this is refused for good, the next allocation says why.
	next.page, _ = m.Mem.TryAllocatePage(in.need)
	if next.page == nil {
		return false
	}
	next.buffer, next.source = next.page.Bytes()[:in.need], ownPage
	m.wideRoom -= int64(in.need)
	return true
}
