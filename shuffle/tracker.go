package shuffle

import (
	"fmt"
	"sync"
)

// A Tracker knows which attempt's output stands for each map of a shuffle. Any
// goroutine may call it.
type Tracker struct {
	shuffle *Shuffle

	mu       sync.RWMutex
	statuses []*MapStatus // by map; nil if it is missing
}

// Register records an output, unless its map has one. It returns the status that
// stands. Commit calls it; call it yourself for outputs that a [BlockSource] of
// your own serves.
func (t *Tracker) Register(status *MapStatus) (*MapStatus, error) {
	spec := &t.shuffle.spec
	if err := spec.checkMap(status.Map); err != nil {
		return nil, err
	}
	if status.partitions != spec.Partitions {
		return nil, fmt.Errorf("shuffle: the status has %d partitions, and the shuffle %d", status.partitions, spec.Partitions)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.statuses[status.Map] == nil {
		t.statuses[status.Map] = status
	}
	return t.statuses[status.Map], nil
}

// Status returns a map's output, or nil if it has none.
func (t *Tracker) Status(mapNumber int) *MapStatus {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if mapNumber < 0 || mapNumber >= len(t.statuses) {
		return nil
	}
	return t.statuses[mapNumber]
}

// Missing returns the maps that have no output, in order.
func (t *Tracker) Missing() []int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	var missing []int
	for i, status := range t.statuses {
		if status == nil {
			missing = append(missing, i)
		}
	}
	return missing
}

// Drop forgets an attempt's output and removes its files, so that the map can run
// again. It does nothing if that attempt is not the one that stands.
func (t *Tracker) Drop(mapNumber int, attempt int64) error {
	t.shuffle.naming.Lock()
	defer t.shuffle.naming.Unlock()
	status := t.Status(mapNumber)
	if status == nil || status.Attempt != attempt {
		return nil
	}
	t.mu.Lock()
	t.statuses[mapNumber] = nil
	t.mu.Unlock()
	return t.shuffle.removeOutput(status)
}

func (s *Spec) checkMap(mapNumber int) error {
	if mapNumber < 0 || mapNumber >= s.Maps {
		return fmt.Errorf("shuffle: there is no map %d among %d", mapNumber, s.Maps)
	}
	return nil
}
