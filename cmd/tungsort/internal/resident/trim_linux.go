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
// Only pages of a file that were never written to are dropped, which loses
// nothing. Failure costs only memory, and is not reported.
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
				drop(start, end)
			}
		default:
			if !bytes.HasSuffix(name, []byte(":")) { // START-END PERMISSIONS OFFSET DEVICE INODE PATH
				_, err := fmt.Sscanf(string(name), "%x-%x", &start, &end)
				ofFile := err == nil && bytes.Contains(rest, []byte(" /"))
				droppable = ofFile && bytes.HasPrefix(rest, []byte("r-"))
				if ofFile {
					dropFonts(start, end)
				}
			}
		}
	}
}

// drop unmaps the whole pages from start to end.
func drop(start, end uintptr) {
	mask := uintptr(os.Getpagesize() - 1)
	if start, end = (start+mask)&^mask, end&^mask; start < end {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
	}
}
