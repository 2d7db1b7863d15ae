package tournament

import "encoding/binary"

// Most keys first differ from the base in the same column as those before them did, and then
// rise. playUsual is that step alone, with shortcuts that BenchmarkMerge in the root package chose.
// It returns one of these outcomes, or else halted plus the position of the next match to play.
const (
	differsEarlier = -2 // the key does not share usualOffset bytes with the base; nothing is changed
	doesNotRise    = -1 // it does, but its column there is not above the base's; nothing is changed
	played         = 0  // the merge stands on the new winner
	halted         = 1  // the winner so far is set, and resume must do the rest
)

// playUsualInGo codes and plays the new key of the last winner's input. It is the specification of
// the assembly, which also prefetches.
func playUsualInGo(m *Merge) (outcome int) {
	key, offset := m.current.key, m.usualOffset
	if len(key) < columnBytes || len(key) <= offset || m.baseLength < offset || string(key[:offset]) != string(m.base[:offset]) {
		return differsEarlier
	}
	word, count := columnAt(key, offset)
	if word^uint64(m.direction) <= wordAt(m.base[:], offset)^uint64(m.direction) {
		return doesNotRise
	}
	input := m.winner.input()
	winner, tiedAt := climb(m.losers, (len(m.losers)+input)/2, m.direction.code(offset, word, count).of(input))
	m.winner = winner
	if tiedAt > 0 {
		return halted + tiedAt
	}
	m.current = &m.heads[winner.input()]
	if !m.rebaseTail() {
		return halted
	}
	return played
}

// tailBytes is how much of a key's end rebaseTail copies, in one move.
const tailBytes = 32

// rebaseTail makes the winner's key the base, and reports true, if the two differ only near its end.
func (m *Merge) rebaseTail() bool {
	key := m.current.key
	length := len(key)
	if length < tailBytes || length > codedBytes || length-m.winner.offset() > tailBytes {
		return false
	}
	*(*[tailBytes]byte)(m.base[length-tailBytes:]) = [tailBytes]byte(key[length-tailBytes:])
	m.endBase(length)
	return true
}

// rebase makes the winner's key the base.
func (m *Merge) rebase() { m.endBase(copy(m.base[:codedBytes], m.current.key)) }

func (m *Merge) endBase(length int) {
	m.baseLength = length
	binary.LittleEndian.PutUint64(m.base[length:], 0)
}

// climb plays the matches from position i up, until codes tie or the final is over. It returns the
// winner so far, and the position of the tie or 0. With no call in it, its loop stays in registers.
func climb(losers []code, i int, winner code) (_ code, tiedAt int) {
	for ; i > 0; i >>= 1 {
		loser := &losers[i]
		if loser.ties(winner) {
			break
		}
		winner, *loser = ordered(winner, *loser)
	}
	return winner, i
}
