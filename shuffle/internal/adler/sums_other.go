//go:build !amd64 || purego

package adler

func sums(p []byte) (plain, weighted uint32) { return sumsGo(p) }
