package run

import (
	"errors"
	"slices"
	"sync"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	systempage "github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/scratch"
)

// LeastIO is the size of a read or write with the smallest buffers.
const LeastIO = 16 << 10

// LeastWriteBuffers is what any set for writing has.
const LeastWriteBuffers = LeastIO + SegmentSize + frameHeader

// A Use says what a set of buffers is for.
type Use struct {
	Writing bool
	// Codecs are what it may have to read, or the one that it writes. None is not among them.
	Codecs []codec.Codec
}

// With returns the use with some more codecs.
func (u Use) With(codecs ...codec.Codec) Use {
	for _, c := range codecs {
		if c != codec.None && !slices.Contains(u.Codecs, c) {
			u.Codecs = append(u.Codecs, c)
		}
	}
	return u
}

// Overhead bounds what a set holds beside a quarter more than the bytes that it moves at once.
func (u Use) Overhead() int64 { return int64(systempage.Round(u.PageSize(LeastIO)-LeastIO)) + u.Heap() }

// sizes returns the parts of the page of a set that moves ioSize bytes at once.
func (u Use) sizes(ioSize int) (frames, index int) {
	frames = ioSize + SegmentSize + frameHeader
	for _, c := range u.Codecs {
		frames = max(frames, ioSize+maxFrame(c))
	}
	if u.Writing {
		return frames, ioSize / 4
	}
	return frames - LeastIO + frameHeader, 0
}

// PageSize returns what such a set needs in a page.
func (u Use) PageSize(ioSize int) int {
	frames, index := u.sizes(ioSize)
	return frames + index
}

// Heap returns what a set takes on the heap: the codecs' state, and a segment for them to work on.
func (u Use) Heap() (heap int64) {
	for _, c := range u.Codecs {
		if u.Writing {
			heap += c.EncoderMemory()
		} else {
			heap += c.DecoderMemory()
		}
	}
	if len(u.Codecs) > 0 {
		heap += plan.BlockSize
	}
	return heap
}

// Memory returns all that a set holds.
func (u Use) Memory(ioSize int) int64 { return int64(systempage.Round(u.PageSize(ioSize))) + u.Heap() }

// Buffers are what one goroutine needs to write a run, or to read some of one.
type Buffers struct {
	mem    *memory.Consumer
	page   *memory.Page // nil while they hold no memory of their own
	heap   int64
	ioSize int
	frames []byte // on their way to or from a file
	index  []byte

	// These are made when they are first needed.
	side     []byte // a segment, as a codec takes or gives it
	encoder  *codec.Encoder
	decoders [codec.Zstd + 1]*codec.Decoder
	view     *record.View

	// Writers of one file would have to take turns, so each has its own.
	file    scratch.File
	written int64
}

// NewBuffers returns buffers from idle or reserved memory, or nil if there is too little.
func NewBuffers(mem *memory.Consumer, use Use, ioSize int) (*Buffers, error) {
	b := &Buffers{mem: mem}
	if ok, err := b.acquire(use, ioSize); !ok {
		return nil, err
	}
	return b, nil
}

func (b *Buffers) acquire(use Use, ioSize int) (bool, error) {
	heap := use.Heap()
	if heap > 0 && !b.mem.TryAcquire(heap) {
		return false, nil
	}
	p, err := b.mem.TryAllocatePage(use.PageSize(ioSize))
	if p == nil {
		b.mem.Release(heap)
		return false, err
	}
	b.page, b.heap = p, heap
	b.layOut(p.Bytes(), use, ioSize)
	return true, nil
}

func (b *Buffers) layOut(all []byte, use Use, ioSize int) {
	frames, index := use.sizes(ioSize)
	b.ioSize, b.frames, b.index = ioSize, all[:frames:frames], all[frames:][:index]
}

func (b *Buffers) held() int64 { return int64(len(b.page.Bytes())) + b.heap }

// Release gives the memory back. The runs that were written stay readable.
func (b *Buffers) Release() {
	b.page.Free()
	b.mem.Release(b.heap)
	*b = Buffers{mem: b.mem, file: b.file, written: b.written}
}

// Encoder returns the buffers' encoder, or nil for no codec.
func (b *Buffers) Encoder(c codec.Codec) (_ *codec.Encoder, err error) {
	if b.encoder == nil && c != codec.None {
		b.encoder, err = codec.NewEncoder(c)
	}
	return b.encoder, err
}

func (b *Buffers) sideBuffer() []byte {
	if b.side == nil {
		b.side = make([]byte, SegmentSize)
	}
	return b.side
}

// A BufferPool lends buffers. It has one small set from the reservation, so that work
// can always go on, and large ones from idle memory. Any goroutine may call it.
type BufferPool struct {
	use           Use
	reserved      Buffers
	reservedBytes []byte

	mu           sync.Mutex
	returned     sync.Cond
	reservedLent bool
	all, free    []*Buffers // the large sets
	released     []*Buffers // those that have given back their memory, and keep only their file
	held         int64
}

// Init cuts the reserved set from a page. The caller has charged its Heap.
func (p *BufferPool) Init(mem *memory.Consumer, use Use, parts *buffer.Parts) {
	p.use, p.reserved.mem, p.reservedBytes, p.returned.L = use, mem, parts.Cut(use.PageSize(LeastIO)), &p.mu
	p.reserved.layOut(p.reservedBytes, use, LeastIO)
}

// Reserved returns the memory of the reserved set, for an owner that has no use for the pool.
func (p *BufferPool) Reserved() []byte { return p.reservedBytes }

// Held returns the memory of the large sets, and of those of them that are not lent.
func (p *BufferPool) Held() (all, idle int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.free {
		idle += b.held()
	}
	return p.held, idle
}

// HasFiles reports whether any run has been written. No set for writing may be lent.
func (p *BufferPool) HasFiles() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reserved.file != nil || slices.ContainsFunc(p.all, func(b *Buffers) bool { return b.file != nil })
}

// Fill adds large sets until there are as many as are planned, or no memory is idle.
func (p *BufferPool) Fill(planned plan.Buffers) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.all)-len(p.released) < planned.Count {
		if len(p.released) == 0 {
			p.all = append(p.all, &Buffers{mem: p.reserved.mem})
			p.released = append(p.released, p.all[len(p.all)-1])
		}
		b := p.released[len(p.released)-1]
		if ok, _ := b.acquire(p.use, planned.Size); !ok {
			return // whatever the reason, the reserved set will do
		}
		p.released, p.free, p.held = p.released[:len(p.released)-1], append(p.free, b), p.held+b.held()
		p.returned.Signal()
	}
}

// Get lends a set, and waits if all are out. It prefers a large one if asked to.
func (p *BufferPool) Get(large bool) *Buffers {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; ; p.returned.Wait() {
		if last := len(p.free) - 1; last >= 0 && (large || p.reservedLent) {
			b := p.free[last]
			p.free = p.free[:last]
			return b
		}
		if !p.reservedLent {
			p.reservedLent = true
			return &p.reserved
		}
	}
}

// Put takes a set back.
func (p *BufferPool) Put(b *Buffers) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b == &p.reserved {
		p.reservedLent = false
	} else {
		p.free = append(p.free, b)
	}
	p.returned.Signal()
}

// Shrink releases the large sets that are not lent.
func (p *BufferPool) Shrink() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.free {
		p.held -= b.held()
		b.Release()
	}
	p.released, p.free = append(p.released, p.free...), p.free[:0]
}

// CloseFiles drops every run that has been written. None may be in the middle of a read or write.
func (p *BufferPool) CloseFiles() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err = p.reserved.closeFile()
	for _, b := range p.all {
		err = errors.Join(err, b.closeFile())
	}
	return err
}

func (b *Buffers) closeFile() error {
	file := b.file
	if file == nil {
		return nil
	}
	b.file, b.written = nil, 0
	return file.Close()
}
