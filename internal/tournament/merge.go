package tournament

import "bytes"

// An Input is a sequence of records. A key lasts until the next Next.
type Input interface {
	Next() bool
	Key() []byte
	Value() []byte
	Err() error
}

// An Order is an order of keys. The zero value is that of bytes.Compare.
type Order struct {
	Descending bool
	Compare    func(a, b []byte) int
	Prefix     func(key []byte) uint64 // only with Compare
}

// MergeMemory returns the bytes that a Merge of so many inputs takes on the heap.
func MergeMemory(inputs int) int64 { return codedBytes + 1<<10 + 80*int64(inputs) }

// A Merge always stands on the least of its inputs' heads, with ties going to the earlier input.
// That holds even for inputs that are out of order. It hands out the inputs' own slices, and is
// for one goroutine.
//
// In the order of bytes it ranks the heads by their offset-value codes: see [code]. With a
// comparator, a code holds the head's prefix instead.
type Merge struct {
	winner  code
	current *head // the winner's, or else one with no record
	// losers[i] lost the match between the winners of 2i and 2i+1, and the final is at 1. Input j
	// stands at position len(losers)+j.
	losers []code
	heads  []head
	live   int // inputs that have not ended
	stage  stage
	err    error

	order     Order
	direction direction
	previous  code // the last winner; kept only with a comparator

	// usualOffset is where a key lately first differed from the one before it in its input.
	usualOffset int
	// base is the coded part of the winner's key, which its input overwrites as it moves on, and
	// then a column of zeros.
	baseLength int
	base       [codedBytes + columnBytes]byte
}

type stage uint8

const (
	mergingBytes stage = iota
	comparing
	unstarted
	stopped
)

// A head is an input and the record that it stands on.
type head struct {
	in     Input
	key    []byte
	number int64 // of the record in its input, counted from 0
	fellAt int64 // the number of the last record whose coded bytes were out of order
	oddAt  int64 // the number of the last record that playUsual left alone
}

// NewMerge returns a merge that has not called its inputs yet.
func NewMerge[In Input](order Order, inputs []In) *Merge {
	n := len(inputs)
	m := &Merge{current: new(head), losers: make([]code, n), heads: make([]head, n), live: n, stage: unstarted, order: order}
	for i, in := range inputs {
		m.heads[i] = head{in: in, fellAt: -1}
	}
	if order.Descending {
		m.direction = ^direction(0)
	}
	return m
}

// Next moves to the next record. It returns false at the end, or once an input has failed.
func (m *Merge) Next() bool {
	if m.stage != mergingBytes {
		return m.nextInOtherStage()
	}
	h := m.current
	if !h.in.Next() {
		return m.replayEnded()
	}
	h.key = h.in.Key()
	h.number++
	if outcome := playUsual(m); outcome != played {
		m.playRest(outcome)
	}
	return true
}

// playRest does what playUsual has left undone.
func (m *Merge) playRest(outcome int) {
	switch outcome {
	case differsEarlier:
		m.replayUnusual(0)
	case doesNotRise:
		m.replayUnusual(m.usualOffset)
	default:
		m.resume(m.winner, outcome-halted)
	}
}

// replayUnusual codes and plays any new key that shares offset bytes with the base.
func (m *Merge) replayUnusual(offset int) {
	h := m.current
	next, before := m.direction.codes(h.key, m.base[:m.baseLength], offset)
	if next.less(before) {
		m.fall(before)
		return
	}
	// One odd key, such as the first under a new prefix, does not change the guess. Two in a row do.
	if next.high != 0 && h.oddAt == h.number-1 {
		m.usualOffset = next.offset()
	}
	h.oddAt = h.number
	m.replay(next)
}

// fall makes the winner's input win again, as its new key comes before its last one, whose code
// against the new key is given. Against the new key, a loser's code is the greater of that code
// and the one it had.
func (m *Merge) fall(before code) {
	h, input := m.current, m.winner.input()
	for i := (len(m.losers) + input) / 2; i > 0; i /= 2 {
		if loser := &m.losers[i]; loser.less(before) {
			*loser = before.of(loser.input())
		}
	}
	m.rebase()
	m.winner, h.fellAt = code{}.of(input), h.number
}

// replay gives the last winner a new code, plays its matches again, and moves to the new winner.
func (m *Merge) replay(next code) {
	input := m.winner.input()
	m.resume(climb(m.losers, (len(m.losers)+input)/2, next.of(input)))
}

// resume finishes a replay that has come to a tie at a position, or to its end at position 0.
func (m *Merge) resume(winner code, tiedAt int) {
	for tiedAt > 0 {
		winner, m.losers[tiedAt] = m.breakTie(winner, m.losers[tiedAt])
		winner, tiedAt = climb(m.losers, tiedAt/2, winner)
	}
	m.winner, m.current = winner, &m.heads[winner.input()]
	if m.stage == mergingBytes && !m.rebaseTail() {
		m.rebase()
	}
}

// replayEnded takes the winner's input, which has run out or failed, out of the merge.
func (m *Merge) replayEnded() bool {
	if m.end(m.current); m.live == 0 || m.err != nil {
		return m.Stop()
	}
	m.replay(endedCode)
	return true
}

func (m *Merge) end(h *head) {
	m.live--
	if m.err == nil {
		m.err = h.in.Err()
	}
}

// Stop ends the merge, and returns false as Next then does.
func (m *Merge) Stop() bool {
	m.stage, m.current = stopped, new(head)
	return false
}

func (m *Merge) nextInOtherStage() bool {
	switch h := m.current; {
	case m.stage == stopped || m.live == 0:
		return false
	case m.stage == unstarted:
		return m.start()
	case !h.in.Next():
		m.previous = m.winner
		return m.replayEnded()
	default:
		m.previous, h.key = m.winner, h.in.Key()
		h.number++
		m.replay(m.firstCode(h.key))
		return true
	}
}

func (m *Merge) start() bool {
	m.stage = mergingBytes
	if m.order.Compare != nil {
		m.stage = comparing
	}
	m.previous = endedCode
	m.resume(m.build(1), 0)
	return m.live > 0 && m.err == nil || m.Stop()
}

// build moves the inputs below position i to their first records, plays their matches, and
// returns the winner.
func (m *Merge) build(i int) (winner code) {
	if input := i - len(m.losers); input >= 0 {
		h := &m.heads[input]
		if !h.in.Next() {
			m.end(h)
			return endedCode.of(input)
		}
		h.key = h.in.Key()
		return m.firstCode(h.key).of(input)
	}
	if a, b := m.build(2*i), m.build(2*i+1); a.ties(b) {
		winner, m.losers[i] = m.breakTie(a, b)
	} else {
		winner, m.losers[i] = ordered(a, b)
	}
	return winner
}

// firstCode returns a code that does not depend on earlier keys. In the order of bytes, its base
// comes before every key and shares nothing with any.
func (m *Merge) firstCode(key []byte) code {
	switch {
	case m.order.Compare == nil:
		return m.direction.codeAt(key, 0)
	case m.order.Prefix != nil:
		return code{high: m.order.Prefix(key) ^ uint64(m.direction)}
	}
	return code{}
}

// breakTie plays a match between equal codes, by their keys. In the order of bytes, the winner
// keeps its code and the loser is coded against it.
func (m *Merge) breakTie(a, b code) (winner, loser code) {
	if a.ties(endedCode) {
		return a, b
	}
	if m.stage == mergingBytes && a.high != 0 {
		keyA, keyB, next := m.heads[a.input()].key, m.heads[b.input()].key, a.offset()+columnBytes
		if next <= len(keyA) && next < codedBytes { // or else the column that ties was their last
			wordA, countA := columnAt(keyA, next)
			wordB, countB := columnAt(keyB, next)
			x, y := m.direction.code(next, wordA, countA), m.direction.code(next, wordB, countB)
			if x == y {
				x, y = m.direction.codes(keyA, keyB, next)
			}
			if x.high != 0 {
				winner, loser = ordered(x.of(a.input()), y.of(b.input()))
				return code{a.high, a.low ^ uint64(a.input()^winner.input())}, loser
			}
		}
	}
	// Only a comparator, or bytes that are not coded, can still put the later input first.
	winner, loser = ordered(a, b)
	x, y := m.heads[winner.input()].key, m.heads[loser.input()].key
	if (m.stage == comparing || len(x) >= codedBytes) && m.compare(x, y) > 0 {
		winner, loser = loser, winner
	}
	if m.stage == mergingBytes {
		loser = code{}.of(loser.input())
	}
	return winner, loser
}

func (m *Merge) compare(a, b []byte) int {
	if m.order.Descending {
		a, b = b, a
	}
	if m.order.Compare != nil {
		return m.order.Compare(a, b)
	}
	return bytes.Compare(a, b)
}

// Key returns the current record's key, or nil if there is no record.
func (m *Merge) Key() []byte { return m.current.key }

// Value returns the current record's value, or nil if there is no record.
func (m *Merge) Value() []byte {
	if m.current.in == nil {
		return nil
	}
	return m.current.in.Value()
}

// Err returns the error of the first input that failed, if one did.
func (m *Merge) Err() error { return m.err }

// Position returns the index of the current record's input, and the record's number in that
// input, both counted from 0.
func (m *Merge) Position() (input int, record int64) { return m.winner.input(), m.current.number }

// Remembers reports whether the merge will compare the next key with the current one by itself.
// If not, a caller of Fell or Repeats has to keep a copy of the current key.
func (m *Merge) Remembers() bool { return m.stage == mergingBytes && len(m.current.key) < codedBytes }

// Rose reports the usual case at little cost: the merge knows that the current key comes after
// the previous one, and Remembers it.
func (m *Merge) Rose() bool { return m.winner.high != 0 && m.Remembers() }

// Fell reports whether the current key comes before the previous one. The two are then from one
// input, which is out of order.
func (m *Merge) Fell(previous []byte) bool {
	h := m.current
	switch {
	case m.stage == mergingBytes:
		return h.fellAt == h.number || m.winner.high == 0 && !m.Remembers() && m.compare(h.key, previous) < 0
	case h.number == 0 || m.winner.input() != m.previous.input():
		return false
	}
	return m.winner.less(m.previous) || m.winner.ties(m.previous) && m.compare(h.key, previous) < 0
}

// Repeats reports whether the current key, which did not fall, equals the previous one.
func (m *Merge) Repeats(previous []byte) bool {
	if m.stage == mergingBytes {
		return m.winner.high == 0 && (m.Remembers() || bytes.Equal(m.Key(), previous))
	}
	return m.winner.ties(m.previous) && m.compare(m.Key(), previous) == 0
}
