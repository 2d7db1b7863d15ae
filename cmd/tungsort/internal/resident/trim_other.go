//go:build !linux

package resident

func dropProgramPages() {}
