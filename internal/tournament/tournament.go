// Package tournament is the loser tree behind every merge.
package tournament

import (
	"math"
	"math/bits"
)

// Done is the rank to give an input that has run out. A real record may have it
// too, so it only sends the match to the Referee, which knows the inputs' state.
const Done = math.MaxUint64

// A Referee decides a match between inputs a and b, a < b, whose heads have the
// same rank. It returns the rank that the loser keeps.
type Referee func(a, b int, rank uint64) (aWins bool, loser uint64)

// A player is an input and the rank of its head.
type player struct {
	rank  uint64
	input uint64
}

// A Tree finds the input with the least head. Ranks sit in the nodes, so that a
// match between different ranks reads no input and takes no branch.
type Tree struct {
	// nodes[0] is the winner, and nodes[i] lost the match between the winners of
	// 2i and 2i+1. Input j stands at position len(nodes)+j.
	nodes   []player
	referee Referee
}

// New plays the first round among one or more inputs.
func New(inputs int, rank func(input int) uint64, referee Referee) Tree {
	t := Tree{nodes: make([]player, inputs), referee: referee}
	t.nodes[0] = t.build(1, rank)
	return t
}

func (t *Tree) build(i int, rank func(int) uint64) player {
	if input := i - len(t.nodes); input >= 0 {
		return player{rank(input), uint64(input)}
	}
	winner, loser := t.build(2*i, rank), t.build(2*i+1, rank)
	if winner.rank == loser.rank {
		winner, loser = t.breakTie(winner, loser)
	} else if loser.rank < winner.rank {
		winner, loser = loser, winner
	}
	t.nodes[i] = loser
	return winner
}

// Winner returns the input with the least head, and that head's rank.
func (t *Tree) Winner() (input int, rank uint64) { return int(t.nodes[0].input), t.nodes[0].rank }

// Keep gives the winner's input a new head that is known to win again.
func (t *Tree) Keep(rank uint64) { t.nodes[0].rank = rank }

// Replay gives the winner's input a new head, and finds the winner again.
func (t *Tree) Replay(rank uint64) {
	nodes := t.nodes
	p := player{rank, nodes[0].input}
	for i := (uint64(len(nodes)) + p.input) / 2; i > 0; i /= 2 {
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
}

func (t *Tree) breakTie(a, b player) (winner, loser player) {
	if a.input > b.input {
		a, b = b, a
	}
	aWins, rank := t.referee(int(a.input), int(b.input), a.rank)
	if !aWins {
		a, b = b, a
	}
	b.rank = rank
	return a, b
}
