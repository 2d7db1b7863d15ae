package spool

import (
	"encoding/binary"
	"fmt"

	"github.com/tungsort/tungsort/internal/arena"
	"github.com/tungsort/tungsort/memory"
)

// Take adds n > 0 bytes to a partition, for the caller to fill before its next call.
// It returns nil if they do not fit the stage: use Add then.
func (s *Spool) Take(partition, n int) []byte {
	st := &s.stage
	start, count := len(st.records), len(st.partitions)
	end := start + arena.Header + n
	if end > cap(st.records) || count == cap(st.partitions) || n > MaxPiece {
		return nil
	}
	st.records, st.partitions = st.records[:end], st.partitions[:count+1]
	st.partitions[count] = uint64(partition)
	binary.BigEndian.PutUint32(st.records[start:], uint32(n))
	return st.records[start+arena.Header:]
}

// Add adds bytes to a partition. A long record goes in as several pieces, which
// come out together because a partition keeps its order.
func (s *Spool) Add(partition int, p []byte) error {
	for len(p) > 0 {
		if dst := s.Take(partition, min(len(p), MaxPiece)); dst != nil {
			p = p[copy(dst, p):]
		} else if err := s.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// Flush empties the stage.
func (s *Spool) Flush() error { return s.do(s.flush) }

// Spill writes all that is in memory to scratch space.
func (s *Spool) Spill() error {
	return s.do(func() error {
		if err := s.flush(); err != nil {
			return err
		}
		return s.spillAll()
	})
}

// flush moves the stage's records to the batch, and makes room as it goes.
func (s *Spool) flush() error {
	st := s.stage
	s.stage = staged{st.records[:0], st.partitions[:0]}
	for asked, cramped := false, false; len(st.partitions) > 0; {
		if s.batch == nil {
			if err := s.startBatch(cramped); err != nil {
				return err
			}
		}
		rest := s.batch.add(st)
		size := int64(len(st.records) - len(rest.records))
		s.count, s.size, s.taken = s.count+int64(len(st.partitions)-len(rest.partitions)), s.size+size, s.taken+size
		if st = rest; len(st.partitions) == 0 {
			break
		}

		grown, short, err := s.batch.grow(st)
		switch {
		case err != nil:
		case grown:
			asked = false
		case short == 0:
			s.recordSize = s.size / max(s.count, 1)
			s.seal()
			s.enqueue()
		case !asked:
			asked = true
			err = s.unlocked(func() error { _, err := s.mem.Reclaim(s.ctx, short); return err })
		default:
			cramped, err = s.makeRoom(cramped)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// room returns the memory that the spool can plan on for batches or a merge.
func (s *Spool) room() int64 { return s.mem.Share() - s.opts.fixedMemory() }

// width returns the number of goroutines that the memory is enough for.
func (s *Spool) width() int {
	return int(min(max(s.room()/(2*minSharedBatch+s.opts.laneMemory()), 1), int64(s.opts.Workers)))
}

// startBatch leaves room for each lane to write a batch while another waits. A
// cramped batch fits the reservation.
func (s *Spool) startBatch(cramped bool) error {
	if len(s.runs) >= maxRuns {
		if err := s.spillAll(); err != nil {
			return err
		}
		if err := s.mergeSome(true); err != nil {
			return err
		}
	}
	quota := min(s.room(), maxLoneBatch)
	if width := int64(s.width()); width > 1 {
		quota = min((s.room()-(width-1)*s.opts.laneMemory())/(2*width), maxSharedBatch)
	}
	if cramped {
		quota, s.recordSize = leastRoom/2, 0
	}
	if chunk := chunkSize(s.opts.Partitions, quota); s.opts.Buckets && chunk > 0 {
		s.batch = &bucketBatch{mem: s.mem, arena: arena.New(s.mem, s.recordSize > 0), quota: quota, chunk: chunk, count: s.opts.Partitions}
	} else {
		s.batch = newSortedBatch(s.mem, quota, s.recordSize)
	}
	return nil
}

// seal makes a run of the batch, unless it is empty.
func (s *Spool) seal() {
	if s.count > 0 {
		s.runs = append(s.runs, &run{batch: s.batch})
	} else if s.batch != nil {
		s.batch.free()
	}
	s.batch, s.count, s.size = nil, 0, 0
}

// makeRoom takes one step towards more memory, when nobody else will give any. It
// reports whether the next batch must be cramped.
func (s *Spool) makeRoom(cramped bool) (bool, error) {
	wrote, err := s.writeFull()
	switch {
	case err != nil:
	case wrote && s.crew.queue == nil && s.width() > 1 && !cramped:
		err = s.hireCrew()
		s.enqueue()
	case wrote:
	case s.count > 0:
		s.seal()
	case s.crew.queue != nil:
		err = s.dismissCrew()
	case s.recordSize > 0: // The batch was planned large. Try one that starts small.
		s.seal()
		s.recordSize = 0
	case !cramped:
		s.seal()
		cramped = true
	default:
		err = errOverReservation
	}
	return cramped, err
}

var errOverReservation = fmt.Errorf("%w: the shuffle writer's reservation does not cover its next step", memory.ErrOutOfMemory)
