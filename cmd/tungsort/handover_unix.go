//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// triedVariable lists, as PATH does, the sorts that a call has been through. Without it, two
// copies of this program, or a script that runs one, would hand the call round for ever.
const triedVariable = "TUNGSORT_SORTS_TRIED"

// handOver replaces the process with the next sort on PATH, if it was started under that name in
// a locale whose order it cannot give. It does so before it reads any argument, as they are the
// other sort's to judge. It returns if it has no cause to, or finds no other.
func handOver(args []string) {
	if !isNamedSort(args[0]) || checkLocale() == nil || slices.Equal(args[1:], []string{"--version"}) {
		return
	}
	self, err := os.Executable()
	if err != nil {
		return
	}
	tried := append(filepath.SplitList(os.Getenv(triedVariable)), self)
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, triedVariable+"=") })
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// As in os/exec, a program is not run just because it lies in the working directory.
		if next := filepath.Join(dir, "sort"); filepath.IsAbs(dir) && !isAmong(next, tried) {
			list := strings.Join(append(tried, next), string(filepath.ListSeparator))
			_ = syscall.Exec(next, append([]string{"sort"}, args[1:]...), append(env, triedVariable+"="+list)) // it returns if there is no such program
		}
	}
}

// isAmong reports whether a path leads to the same file as one of some others.
func isAmong(path string, others []string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(others, func(other string) bool {
		otherInfo, err := os.Stat(other)
		return err == nil && os.SameFile(info, otherInfo)
	})
}
