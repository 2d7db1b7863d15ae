package resident

import (
	"fmt"
	"os"
	"strings"
)

// Peak returns the most bytes that the process has had resident. It reads
// VmHWM, which starts afresh at exec; what getrusage gives may be the parent's.
func Peak() (int64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0, fmt.Errorf("read VmHWM in /proc/self/status: %w", err)
	}
	return kibibytes << 10, nil
}
