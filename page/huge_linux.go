package page

import "golang.org/x/sys/unix"

const hasHugePages = true

// adviseHuge is only advice: a kernel built without transparent huge pages
// refuses it, and the memory works all the same.
func adviseHuge(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }
