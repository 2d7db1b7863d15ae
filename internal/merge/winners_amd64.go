//go:build !purego

package merge

import "github.com/tungsort/tungsort/internal/tournament"

// copyWinners is copyWinnersGo with the winner in registers and conditional moves
// in the tree. It uses only instructions that every amd64 has.
//
//go:noescape
func copyWinners(out []byte, most int, inputs []input, nodes []tournament.Player, coded bool) (size, count, tie int)
