package scratch

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sort"
	"sync"
	"sync/atomic"
)

// Write may not change its caller's bytes, so it encrypts them into a buffer, a
// piece at a time. BenchmarkSpill chose the size.
const (
	cipherBufferSize = 256 << 10
	cipherBuffers    = 8
)

// Encrypted returns a Space that encrypts all that it stores in another, under a
// random key of its own. Offsets, sizes and errors are those of the other space.
// The package's documentation says what this protects against.
//
// It keeps a buffer of 256 KiB on the Go heap for each write in progress. There
// are at most eight, and further writes wait their turn. So let the sorters of a
// process share one.
func Encrypted(space Space) (Space, error) {
	if space == nil {
		return nil, errors.New("scratch: Encrypted needs a Space to store its files in")
	}
	var key [16]byte
	_, _ = rand.Read(key[:]) // It never returns an error.
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, fmt.Errorf("scratch: %w", err)
	}
	return &encryptedSpace{
		inner: space, block: block,
		turns: make(chan struct{}, cipherBuffers), buffers: make(chan []byte, cipherBuffers),
	}, nil
}

// An encryptedSpace uses AES in counter mode, which keeps each byte at its offset
// and can start anywhere. A counter block is the number of a key stream, which is
// handed out only once, followed by the file offset over 16.
type encryptedSpace struct {
	inner   Space
	block   cipher.Block
	streams atomic.Uint64 // the last key stream's number

	turns   chan struct{} // holds a token for each buffer in use
	buffers chan []byte   // those not in use
}

func (s *encryptedSpace) Create() (File, error) {
	f, err := s.inner.Create()
	if err != nil {
		return nil, err
	}
	return &encryptedFile{File: f, space: s}, nil
}

// keyStream returns the numbered key stream from a file offset on.
func (s *encryptedSpace) keyStream(number uint64, off int64) cipher.Stream {
	var counter [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[:8], number)
	binary.BigEndian.PutUint64(counter[8:], uint64(off/aes.BlockSize))
	stream := cipher.NewCTR(s.block, counter[:])
	skipped := counter[:off%aes.BlockSize] // NewCTR has made its own copy
	stream.XORKeyStream(skipped, skipped)
	return stream
}

func (s *encryptedSpace) takeBuffer() []byte {
	s.turns <- struct{}{}
	select {
	case b := <-s.buffers:
		return b
	default:
		return make([]byte, cipherBufferSize)
	}
}

func (s *encryptedSpace) returnBuffer(b []byte) {
	s.buffers <- b
	<-s.turns
}

// An encryptedFile has one key stream, unless a write fails. The space below has
// then seen cipher text for offsets that the next write fills with other bytes,
// so that write starts a new section with a new key stream.
type encryptedFile struct {
	File
	space *encryptedSpace

	// The writer's own.
	size   int64
	stream cipher.Stream // at size; nil if the next write starts a section

	mu       sync.Mutex
	sections []section // in order
}

// A section is the bytes from start to the next section's start.
type section struct {
	start  int64
	stream uint64
}

func (f *encryptedFile) Write(p []byte) (int, error) {
	buffer := f.space.takeBuffer()
	defer f.space.returnBuffer(buffer)
	for done := 0; ; {
		if f.stream == nil {
			f.startSection()
		}
		piece := buffer[:min(len(buffer), len(p)-done)]
		f.stream.XORKeyStream(piece, p[done:][:len(piece)])
		n, err := f.File.Write(piece)
		done, f.size = done+n, f.size+int64(n)
		if n < len(piece) {
			f.stream = nil
			if err == nil {
				err = io.ErrShortWrite
			}
		}
		if err != nil || done == len(p) {
			return done, err
		}
	}
}

// Uncached implements UncachedFile.
func (f *encryptedFile) Uncached() bool {
	inner, ok := f.File.(UncachedFile)
	return ok && inner.Uncached()
}

func (f *encryptedFile) startSection() {
	s := section{start: f.size, stream: f.space.streams.Add(1)}
	f.stream = f.space.keyStream(s.stream, s.start)
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := len(f.sections) - 1; last >= 0 && f.sections[last].start == s.start {
		f.sections = f.sections[:last] // It is empty.
	}
	f.sections = append(f.sections, s)
}

func (f *encryptedFile) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.File.ReadAt(p, off)
	for rest := p[:n]; len(rest) > 0; {
		stream, length := f.locate(off, len(rest))
		f.space.keyStream(stream, off).XORKeyStream(rest[:length], rest[:length])
		rest, off = rest[length:], off+int64(length)
	}
	return n, err
}

// locate returns the key stream at off, and how many of the n bytes there it covers.
func (f *encryptedFile) locate(off int64, n int) (stream uint64, length int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := sort.Search(len(f.sections), func(i int) bool { return f.sections[i].start > off })
	if next < len(f.sections) {
		n = int(min(int64(n), f.sections[next].start-off))
	}
	return f.sections[next-1].stream, n
}
