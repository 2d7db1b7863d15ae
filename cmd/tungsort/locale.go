package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// isNamedSort reports whether the program was started in place of the system's sort.
func isNamedSort(program string) bool {
	return strings.TrimSuffix(filepath.Base(program), ".exe") == "sort"
}

// checkLocale refuses a locale whose collation is not the order of bytes. Under
// the name sort, the output may go to join or comm, which expect the locale's.
func checkLocale() error {
	for _, variable := range []string{"LC_ALL", "LC_COLLATE", "LANG"} {
		locale := os.Getenv(variable)
		if locale == "" {
			continue
		}
		// C.UTF-8 collates by code point, which is the order of the bytes.
		if language, _, _ := strings.Cut(locale, "."); language == "C" || language == "POSIX" {
			return nil
		}
		return fmt.Errorf("%s=%s asks for that locale's order, but this sort compares bytes; set LC_ALL=C, for join and comm too", variable, locale)
	}
	return nil
}
