package extsorter

import "github.com/tungsort/tungsort/internal/tournament"

// Merge returns the records of sorted inputs in order, with ties going to the
// earlier input. A nil compare means bytes.Compare. It always takes the least of
// the inputs' next keys, and does not check their order, copy their records or
// close them. One goroutine at a time may call the result.
func Merge(compare func(a, b []byte) int, inputs ...Records) Records {
	return tournament.NewMerge(tournament.Order{Compare: compare}, inputs)
}
