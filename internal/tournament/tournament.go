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

// A Player is an input and the rank of its head.
type Player struct {
	Rank  uint64
	Input uint64
}

// A Tree finds the input with the least head. Ranks sit in the nodes, so that a
// match between different ranks reads no input and takes no branch.
type Tree struct {
	// Nodes[0] is the winner, and Nodes[i] lost the match between the winners of
	// 2i and 2i+1. Input j stands at position len(Nodes)+j.
	Nodes   []Player
	referee Referee
}

// New plays the first round among one or more inputs.
func New(inputs int, rank func(input int) uint64, referee Referee) Tree {
	t := Tree{Nodes: make([]Player, inputs), referee: referee}
	t.Nodes[0] = t.build(1, rank)
	return t
}

func (t *Tree) build(i int, rank func(int) uint64) Player {
	if input := i - len(t.Nodes); input >= 0 {
		return Player{rank(input), uint64(input)}
	}
	winner, loser := t.build(2*i, rank), t.build(2*i+1, rank)
	if winner.Rank == loser.Rank {
		winner, loser = t.breakTie(winner, loser)
	} else if loser.Rank < winner.Rank {
		winner, loser = loser, winner
	}
	t.Nodes[i] = loser
	return winner
}

// Winner returns the input with the least head, and that head's rank.
func (t *Tree) Winner() (input int, rank uint64) { return int(t.Nodes[0].Input), t.Nodes[0].Rank }

// Keep gives the winner's input a new head that is known to win again.
func (t *Tree) Keep(rank uint64) { t.Nodes[0].Rank = rank }

// Replay gives the winner's input a new head, and finds the winner again.
func (t *Tree) Replay(rank uint64) {
	t.Keep(rank)
	t.Resume(Climb(t.Nodes, Parent(t.Nodes)))
}

// Resume finishes a climb that stopped at the given node, or ended with 0.
func (t *Tree) Resume(tie int) {
	for ; tie > 0; tie = Climb(t.Nodes, tie/2) {
		t.Nodes[0], t.Nodes[tie] = t.breakTie(t.Nodes[0], t.Nodes[tie])
	}
}

// Parent returns the node of the first match for the input in nodes[0].
func Parent(nodes []Player) int { return (len(nodes) + int(nodes[0].Input)) / 2 }

// Climb plays nodes[0] against node i and those above it, and leaves the winner
// there. It stops at a node of equal rank and returns it, or else returns 0.
func Climb(nodes []Player, i int) int {
	p := nodes[0]
	for ; i > 0 && nodes[i].Rank != p.Rank; i >>= 1 {
		// Swap under a mask: the compiler would keep a branch here, and it is a coin toss.
		node := &nodes[i]
		_, lost := bits.Sub64(node.Rank, p.Rank, 0)
		rank, input := (node.Rank^p.Rank)&-lost, (node.Input^p.Input)&-lost
		node.Rank, node.Input = node.Rank^rank, node.Input^input
		p.Rank, p.Input = p.Rank^rank, p.Input^input
	}
	nodes[0] = p
	return i
}

func (t *Tree) breakTie(a, b Player) (winner, loser Player) {
	if a.Input > b.Input {
		a, b = b, a
	}
	aWins, rank := t.referee(int(a.Input), int(b.Input), a.Rank)
	if !aWins {
		a, b = b, a
	}
	b.Rank = rank
	return a, b
}
