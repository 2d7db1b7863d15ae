package scratch

import (
	"slices"
	"sort"
)

// A file system frees only the blocks that one hole covers whole, so a reader
// that discards as it goes would strand a block at every step. A file therefore
// remembers what was discarded, and widens each hole by up to diskBlock into
// the neighbours that are gone already.
const (
	diskBlock = 4 << 10
	maxSpans  = 256
)

// A span is the bytes from start up to end.
type span struct{ start, end int64 }

// spans are in order and do not touch. Beyond maxSpans the first is forgotten,
// which costs no more than a stranded block at each of its ends.
type spans []span

// add records s and returns it joined with the spans that it touches. It
// reports false, and changes nothing, if s overlaps one.
func (l *spans) add(s span) (joined span, ok bool) {
	all := *l
	from := sort.Search(len(all), func(i int) bool { return all[i].end >= s.start })
	to, joined := from, s
	for ; to < len(all) && all[to].start <= s.end; to++ {
		other := all[to]
		if other.end != s.start && other.start != s.end {
			return span{}, false
		}
		joined = span{min(joined.start, other.start), max(joined.end, other.end)}
	}
	all = slices.Replace(all, from, to, joined)
	if len(all) > maxSpans {
		all = slices.Delete(all, 0, 1)
	}
	*l = all
	return joined, true
}
