//go:build unix && !linux

package page

const hasHugePages = false

func adviseHuge([]byte) {}
