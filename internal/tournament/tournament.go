// Package tournament has two loser trees, which find the least of many inputs' heads. A Tree
// orders heads by ranks that its caller gives them, and a Merge is a streaming merge of records.
package tournament

import (
	"math"
	"math/bits"
)

// Done is the rank to give an input that has run out. A real head may have it
// too, so it only sends the match to the referee, which knows the inputs' state.
const Done = math.MaxUint64

// A player is an input and the rank of its head.
type player struct{ rank, input uint64 }

// A Tree finds the input with the least head. Ranks sit in the nodes, so that a
// match between different ranks reads no input and takes no branch.
type Tree struct {
	// nodes[0] is the winner, and nodes[i] lost the match between the winners of
	// 2i and 2i+1. Input j stands at position len(nodes)+j.
	nodes   []player
	advance func(input int) (rank uint64)
	referee func(a, b int) (aWins bool)
}

// New returns a tree over one or more inputs. Advance moves an input to its next head. The
// referee decides a match between inputs a and b, a < b, whose heads have the same rank.
func New(inputs int, advance func(input int) (rank uint64), referee func(a, b int) (aWins bool)) Tree {
	return Tree{make([]player, inputs), advance, referee}
}

// Start advances every input, and returns the one with the least head.
func (t *Tree) Start() (winner int) {
	t.nodes[0] = t.build(1)
	return int(t.nodes[0].input)
}

func (t *Tree) build(i int) player {
	if input := i - len(t.nodes); input >= 0 {
		return player{t.advance(input), uint64(input)}
	}
	winner, loser := t.build(2*i), t.build(2*i+1)
	if winner.rank == loser.rank {
		winner, loser = t.breakTie(winner, loser)
	} else if loser.rank < winner.rank {
		winner, loser = loser, winner
	}
	t.nodes[i] = loser
	return winner
}

// Next advances the last winner, and returns the input that now has the least head.
func (t *Tree) Next() (winner int) {
	nodes, p := t.nodes, t.nodes[0]
	p.rank = t.advance(int(p.input))
	for i := (len(nodes) + int(p.input)) / 2; i > 0; i >>= 1 {
		node := &nodes[i]
		if node.rank == p.rank {
			p, *node = t.breakTie(p, *node)
			continue
		}
		// Swap under a mask: the compiler would keep a branch here, and it is a coin toss.
		_, lost := bits.Sub64(node.rank, p.rank, 0)
		rank, input := (node.rank^p.rank)&-lost, (node.input^p.input)&-lost
		node.rank, node.input = node.rank^rank, node.input^input
		p.rank, p.input = p.rank^rank, p.input^input
	}
	nodes[0] = p
	return int(p.input)
}

func (t *Tree) breakTie(a, b player) (winner, loser player) {
	if a.input > b.input {
		a, b = b, a
	}
	if t.referee(int(a.input), int(b.input)) {
		return a, b
	}
	return b, a
}
