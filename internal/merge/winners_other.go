//go:build !amd64 || purego

package merge

import "github.com/tungsort/tungsort/internal/tournament"

func copyWinners(out []byte, most int, inputs []input, nodes []tournament.Player, coded bool) (size, count, tie int) {
	return copyWinnersGo(out, most, inputs, nodes, coded)
}
