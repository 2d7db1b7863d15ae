package atomicfile

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
)

// Hidden names are numbered, not random, so that abandoned ones can be found
// without listing a directory that may hold a great many files. The search
// ends after this many unused numbers in a row.
const tempGap = 4

// tempName returns the target's nth hidden name. A hash stands in for the
// target's own name, which may already be as long as a name can be.
func tempName(target string, n int) string {
	dir, base := filepath.Split(target)
	h := fnv.New64a()
	_, _ = h.Write([]byte(base)) // a hash never fails
	return fmt.Sprintf("%s.tungsort-%016x-%d.tmp", dir, h.Sum64(), n)
}

// claimTemp offers hidden names to claim until one is not taken.
func claimTemp(target string, claim func(name string) error) (string, error) {
	for n := 0; ; n++ {
		name := tempName(target, n)
		if err := claim(name); err == nil {
			return name, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
}

// removeAbandoned removes what dead writers of the target left. A file that
// cannot be removed does no harm, so failures are not reported.
func removeAbandoned(target string) {
	for n, unused := 0, 0; unused < tempGap; n++ {
		name := tempName(target, n)
		info, err := os.Lstat(name)
		if err != nil {
			unused++
			continue
		}
		unused = 0
		if info.Mode().IsRegular() {
			removeUnlessHeld(name)
		}
	}
}
