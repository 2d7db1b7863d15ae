package merge

import (
	"sync"

	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/run"
)

// readers load each input's next segment while the merge works on this one. An
// input has one request at most, so neither channel ever blocks a sender.
type readers struct {
	requests chan *input
	ready    chan *input
	running  sync.WaitGroup
}

func (m *Merger) startReaders(lanes []*run.Lane) {
	r := &readers{requests: make(chan *input, len(m.inputs)), ready: make(chan *input, len(m.inputs))}
	m.readers = r
	for i := range m.inputs {
		r.requests <- &m.inputs[i]
	}
	for _, lane := range lanes {
		r.running.Go(func() {
			for in := range r.requests {
				in.spare.err = panics.Catch(func() error { return in.load(lane, m.Consume) })
				r.ready <- in
			}
		})
	}
}

// stopReaders returns when no goroutine uses the buffers or the runs.
func (m *Merger) stopReaders() {
	if r := m.readers; r != nil {
		close(r.requests)
		for range r.requests { //nolint:revive // drops what no reader has taken
		}
		r.running.Wait()
		m.readers = nil
	}
}

// await returns once the input's spare buffer is loaded. Rather than sleep, it
// takes on requests itself, which balances the work between the goroutines.
func (m *Merger) await(in *input) {
	for r := m.readers; !in.loaded; {
		var done *input
		select {
		case done = <-r.ready:
		default:
			select {
			case done = <-r.ready:
			case done = <-r.requests:
				done.spare.err = done.load(m.lane, m.Consume)
			}
		}
		done.loaded = true
	}
	in.loaded = false
}

// nextSegment moves an input to its next segment, or to its end.
func (m *Merger) nextSegment(in *input) error {
	if err := m.Check(); err != nil {
		return err
	}
	if m.readers == nil {
		in.spare.err = in.load(m.lane, m.Consume)
	} else {
		m.await(in)
	}
	if err := in.spare.err; err != nil {
		return err
	}
	in.current, in.spare = in.spare, in.current
	in.segment, in.at, in.left = in.current.segment, record.CountSize, in.current.segment.Count()
	if m.readers != nil && in.left > 0 {
		m.readers.requests <- in
	}
	return nil
}
