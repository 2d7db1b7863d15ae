//go:build !amd64 || purego

package tournament

func playUsual(m *Merge) (outcome int) { return playUsualInGo(m) }
