package run

import (
	"sync/atomic"
	"time"
)

// A Meter times the reads that a sorter waits for, to tell a page cache from a disk or a network.
// Any goroutine may call it.
type Meter struct{ slowReads atomic.Int32 }

// A read from the page cache takes a tenth of this, unless its thread loses the core. That is
// rare, so it takes many slow reads, with few fast ones between them, to decide.
const (
	slowLatency   = 100 * time.Microsecond
	slowEachByte  = time.Nanosecond
	decisiveReads = 16
)

func (m *Meter) note(bytes int, took time.Duration) {
	switch count := m.slowReads.Load(); {
	case count >= decisiveReads:
	case took > slowLatency+slowEachByte*time.Duration(bytes):
		m.slowReads.Add(1)
	case count > 0:
		m.slowReads.Add(-1)
	}
}

// Slow reports whether reads have been found to be slow.
func (m *Meter) Slow() bool { return m.slowReads.Load() >= decisiveReads }
