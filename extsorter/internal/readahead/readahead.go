// Package readahead keeps reads of a merge's files in flight ahead of their use.
//
// Each input of the merge has a [Stream]. A stream asks for its file in chunks, which other
// goroutines read while the workers sort. It starts with one small chunk, and asks for twice as
// much as has been used, so a seek stays cheap and a long scan soon has large reads, several at
// once. A disk and object storage differ only in how much memory the planner gives it.
//
// A chunk has a buffer of its own, which belongs to its read until that returns. So the merge can
// close at any time, and a read that never returns keeps only the page that its buffer lies in.
package readahead

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tungsort/tungsort/extsorter/internal/gate"
	"github.com/tungsort/tungsort/extsorter/internal/workers"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
)

const (
	// minChunk and maxChunk bound a read. The disk suite of bench/ chose them.
	minChunk, maxChunk = 16 << 10, 1 << 20
	// sector is what offsets and sizes are multiples of, so that a file can bypass its cache.
	sector = 4 << 10
)

// A Group is the streams of one merge, which share an allowance of memory.
type Group struct {
	// Context and Gate both cut a wait short. The calls of a stream are made inside the gate.
	Context context.Context
	Gate    *gate.Gate
	Mem     *memory.Consumer
	// Readers does the reads, and ReadTime adds up their nanoseconds.
	Readers  *workers.Pool
	ReadTime *atomic.Int64
	// Disk says that the files are on a local disk, which reads faster into huge pages.
	Disk bool

	chunk, ahead int64 // the most for one read, and the most that a stream keeps unused
	buffers      buffers
	requested    atomic.Int64
	inFlight     sync.WaitGroup
	pending      atomic.Int32
}

// Allow divides an allowance of memory among some streams.
//
// Chunks end at multiples of their size in the file, and runs start anywhere, so streams need
// their next chunks at different times. A quarter beside one chunk each then lets a quarter of
// them have the next in flight, and reads are larger than with two buffers for each. It must be
// at least a segment, since a stream that close to the end of its chunk cannot do without the next.
func (g *Group) Allow(bytes int64, streams int) {
	each := bytes / int64(streams)
	g.chunk = min(max(min(each*4/5, each-minChunk)/sector*sector, minChunk), maxChunk)
	g.buffers.allowance = int(bytes)
	if g.Disk && bytes >= leastForHuge {
		slots := (hugePage + g.chunk - 1) / g.chunk
		g.chunk = hugePage / slots / sector * sector
		g.buffers.slot = int(g.chunk)
	}
	g.ahead = max(each-int64(page.Round(int(g.chunk))), 0)
}

// Requested returns the bytes of all the reads so far.
func (g *Group) Requested() int64 { return g.requested.Load() }

// Busy reports whether any read is in flight, and Drain waits until none is.
func (g *Group) Busy() bool { return g.pending.Load() > 0 }

// Drain is for after every stream has been closed.
func (g *Group) Drain() { g.inFlight.Wait() }

// A chunk is one read.
type chunk struct {
	offset int64
	data   []byte
	buffer []byte // that data is the start of
	slab   *slab
	job    workers.Job
	// These are set once done is closed.
	read int
	err  error
	done chan struct{}
	// owners are the stream and the read. The last to let go gives the buffer back.
	owners atomic.Int32
}

func (c *chunk) end() int64 { return c.offset + int64(len(c.data)) }

func (c *chunk) arrived() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (g *Group) release(c *chunk) {
	if c.owners.Add(-1) == 0 {
		g.buffers.put(c.buffer, c.slab)
	}
}

// start begins a read into a buffer of some size, or returns nil if there is no memory for it.
func (g *Group) start(file io.ReaderAt, offset, end, size int64) *chunk {
	buffer, slab := g.buffers.get(g.Mem, int(size))
	if buffer == nil {
		return nil
	}
	c := &chunk{offset: offset, data: buffer[:end-offset], buffer: buffer, slab: slab, done: make(chan struct{}), err: errPanicked}
	c.owners.Store(2)
	c.job.Do = func() error {
		defer g.finish(c, time.Now())
		if c.owners.Load() == 2 { // or else it was dropped while it was queued
			c.read, c.err = file.ReadAt(c.data, offset)
		}
		return nil
	}
	g.requested.Add(end - offset)
	g.pending.Add(1)
	g.inFlight.Add(1)
	g.Readers.Start(&c.job, false)
	return c
}

var errPanicked = errors.New("a read panicked")

func (g *Group) finish(c *chunk, start time.Time) {
	g.ReadTime.Add(int64(time.Since(start)))
	g.release(c)
	g.pending.Add(-1)
	close(c.done)
	g.inFlight.Done()
}

// A Stream reads a part of a file in order. One goroutine at a time may call it.
type Stream struct {
	group *Group
	file  io.ReaderAt
	// The bytes before used will not be asked for again, and those before next have been requested.
	used, next, end int64
	// total is how much has been used, over all seeks.
	total  int64
	chunks []*chunk
}

// NewStream returns a stream that reads nothing until Seek.
func (g *Group) NewStream() *Stream { return &Stream{group: g} }

// Seek moves to the part of a file from offset to end, and starts to read its first bytes.
func (s *Stream) Seek(file io.ReaderAt, offset, end, first int64) {
	s.Close()
	s.file, s.used, s.next, s.end = file, offset, offset, end
	first = min(first+sector, s.group.chunk+s.group.ahead)
	s.request((offset+first)/sector*sector, first)
	s.Advance(offset)
}

// request starts a read up to an offset, and reports whether it could.
func (s *Stream) request(to, bufferSize int64) bool {
	to = min(to, s.end)
	if s.next >= to {
		return false
	}
	c := s.group.start(s.file, s.next, to, bufferSize)
	if c != nil {
		s.chunks, s.next = append(s.chunks, c), to
	}
	return c != nil
}

// Advance says that the bytes before an offset have been used, and reads further ahead.
func (s *Stream) Advance(offset int64) {
	g := s.group
	s.total, s.used, s.next = s.total+offset-s.used, offset, max(s.next, offset)
	done := 0
	for ; done < len(s.chunks) && s.chunks[done].end() <= offset; done++ {
		g.release(s.chunks[done])
	}
	s.chunks = s.chunks[:copy(s.chunks, s.chunks[done:])]
	before := len(s.chunks)
	for s.next-offset <= min(2*s.total-minChunk, g.ahead) && s.requestChunk() {
		continue
	}
	// While all cores are busy, a read would not start until one was free. A disk's is left to wait,
	// since its system call would keep the core from this goroutine.
	if len(s.chunks) > before && !g.Disk {
		runtime.Gosched()
	}
}

func (s *Stream) requestChunk() bool {
	size := min(max(int64(1)<<bits.Len64(uint64(s.total)), minChunk), s.group.chunk)
	return s.request((s.next/size+1)*size, size)
}

// Pending returns a channel to wait on if the next n bytes are on their way, and otherwise nil.
func (s *Stream) Pending(n int) <-chan struct{} {
	to := min(s.used+int64(n), s.end)
	for s.next < to && s.requestChunk() {
		continue
	}
	for _, c := range s.chunks {
		if c.offset < to && !c.arrived() {
			return c.done
		}
	}
	return nil
}

// Arrived reports whether all the unused bytes up to an offset are there.
func (s *Stream) Arrived(to int64) bool {
	return to <= s.next && !slices.ContainsFunc(s.chunks, func(c *chunk) bool { return c.offset < to && !c.arrived() })
}

// Wait waits outside the gate for a channel from Pending.
func (g *Group) Wait(pending <-chan struct{}) error {
	closing := g.Gate.Closing()
	if err := g.Gate.Outside(func() {
		select {
		case <-pending:
		case <-closing:
		case <-g.Context.Done():
		}
	}); err != nil {
		return err
	}
	return g.Context.Err()
}

// Read advances to an offset, and returns the bytes from there on: the least, once they have
// arrived, and as many of the next as there are, up to the length of p. They lie in a chunk until
// the next call, or in p if the least are in several. There are fewer than the least if there was
// no memory to read them into.
func (s *Stream) Read(p []byte, offset int64, least int) ([]byte, error) {
	s.Advance(offset)
	for pending := s.Pending(least); pending != nil; pending = s.Pending(least) {
		if err := s.group.Wait(pending); err != nil {
			return nil, err
		}
	}
	n := 0
	for _, c := range s.chunks {
		if n >= least || c.offset > offset+int64(n) {
			break
		}
		if c.read < len(c.data) {
			return nil, cmp.Or(c.err, io.EOF)
		}
		rest := c.data[offset+int64(n)-c.offset:]
		if n == 0 && len(rest) >= least {
			return rest[:min(len(rest), len(p))], nil
		}
		n += copy(p[n:least], rest)
	}
	return p[:n], nil
}

// Close drops the chunks. The stream can seek again.
func (s *Stream) Close() {
	for _, c := range s.chunks {
		s.group.release(c)
	}
	s.chunks = s.chunks[:0]
}
