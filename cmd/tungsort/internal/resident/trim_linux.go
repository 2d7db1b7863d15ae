package resident

import (
	"bufio"
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// dropProgramPages unmaps the code and constants that start-up touched. Linux
// maps the neighbours of each page that faults, so the init functions of the
// linked libraries leave most of the program resident, though a sort runs little
// of it. What is still needed faults back in from the page cache.
//
// Only a read-only mapping of a file with no private copies of pages is dropped,
// which loses nothing. Failure costs only memory, and is not reported.
func dropProgramPages() {
	smaps, err := os.Open("/proc/self/smaps")
	if err != nil {
		return
	}
	defer func() { _ = smaps.Close() }()

	var start, end uintptr
	droppable := false
	for lines := bufio.NewScanner(smaps); lines.Scan(); {
		name, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		switch string(name) {
		case "Anonymous:", "Swap:": // private copies; Swap comes second
			droppable = droppable && string(bytes.TrimSpace(rest)) == "0 kB"
			if droppable && string(name) == "Swap:" {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			}
		default:
			if !bytes.HasSuffix(name, []byte(":")) { // START-END PERMISSIONS OFFSET DEVICE INODE PATH
				_, err := fmt.Sscanf(string(name), "%x-%x", &start, &end)
				droppable = err == nil && bytes.HasPrefix(rest, []byte("r-")) && bytes.Contains(rest, []byte(" /"))
			}
		}
	}
}
