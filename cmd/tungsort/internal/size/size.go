// Package size reads and writes amounts of memory as GNU sort's -S spells them.
package size

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// Parse reads a whole number and a suffix: b for bytes, K (the default), M, G,
// T, P or E for powers of 1024, or % of the memory available.
func Parse(s string) (int64, error) {
	digits := strings.TrimRight(s, "bkKmMgGtTPE%")
	n, err := strconv.ParseUint(digits, 10, 64)
	suffix := s[len(digits):]
	if errors.Is(err, strconv.ErrSyntax) || len(suffix) > 1 {
		return 0, fmt.Errorf("size %q is not a whole number and one of b, K, M, G, T, P, E or %%, as in 512M", s)
	}
	switch suffix {
	case "%":
		return Percent(n)
	case "b":
	case "":
		s += "KiB"
	default:
		s += "iB"
	}
	if n, err = humanize.ParseBytes(s); err != nil || n > math.MaxInt64 {
		return 0, fmt.Errorf("size %q is too large", digits+suffix)
	}
	return int64(n), nil
}

// Percent returns a share of the container's memory, or else the machine's.
func Percent(n uint64) (int64, error) {
	total, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		return 0, fmt.Errorf("cannot tell how much memory there is; give a size such as 512M: %w", err)
	}
	return int64(min(float64(total)*float64(n)/100, 1<<62)), nil
}

// Format writes n for people to read.
func Format(n int64) string { return humanize.IBytes(uint64(n)) }
