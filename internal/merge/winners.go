package merge

import (
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/tournament"
)

// readAhead is how far beyond an input's head to prefetch, since the processor
// follows only a few streams by itself.
const readAhead = 256

// copyWinnersGo is the merge's inner loop, for as long as nothing special happens.
// It copies the winner's head to out, moves that input on and finds the next winner.
//
// It stops before a head that is the last of its segment, does not fit or would be
// one more than most. It also stops at a match between equal ranks, and returns that
// node for Tree.Resume; otherwise tie is 0. With coded ranks, a repeat wins again
// without a match.
func copyWinnersGo(out []byte, most int, inputs []input, nodes []tournament.Player, coded bool) (size, count, tie int) {
	for tie == 0 && count < most {
		winner := &nodes[0]
		in := &inputs[winner.Input]
		if in.left < 2 {
			break
		}
		n := in.head().Size()
		if size+n > len(out) {
			break
		}
		copy(out[size:size+n], in.head())
		record.Entry(out[size:]).SetRank(winner.Rank)
		size, count, in.at, in.left = size+n, count+1, in.at+n, in.left-1
		if ahead := in.at + readAhead; ahead < len(in.segment) {
			prefetch.Range(&in.segment[ahead], prefetch.Span(n))
		}
		if winner.Rank = in.head().Rank(); !coded || winner.Rank != record.Repeat {
			tie = tournament.Climb(nodes, tournament.Parent(nodes))
		}
	}
	return size, count, tie
}
