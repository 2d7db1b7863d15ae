package linesort

import (
	"errors"
	"io"
	"os"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/compressed"
)

// A slicing divides regular files into slices of about equal size, in input order,
// so that workers read them side by side. A compressed file cannot be cut, and goes
// whole into one slice.
type slicing struct {
	slices [][]section
	uneven bool       // there are compressed files
	opened []*os.File // the later inputs that a cut falls in
}

// leastSliceBlocks keeps a small input from making many small runs.
const leastSliceBlocks = 4

// compressedWeight is about how many bytes of plain text are as much work as one that is
// compressed. It matters only to the balance of a mixture of both.
const compressedWeight = 6

// A piece is a section that has yet to be given to a slice.
type piece struct {
	section
	size  int64 // in bytes of plain text
	whole bool  // it cannot be cut
}

// slice divides the rest of first, and the later inputs. It makes no slices if an
// input is not a regular file, or if it cannot tell where a record starts near a
// cut. It reads into buffer, which must not be first's.
func (j *Job) slice(first *input, later []string, buffer []byte) (s slicing, err error) {
	pieces := j.pieces(first, later)
	if pieces == nil {
		return s, nil
	}
	var left int64
	for _, p := range pieces {
		left, s.uneven = left+p.size, s.uneven || p.whole
	}
	count := min(int64(j.workers), left/int64(leastSliceBlocks*j.format.Block)+1)
	if len(later) > 0 { // each slice holds a file that it shares, and one of its own
		count = min(count, int64(spareDescriptors()/2), j.mostDecoders(j.opts.Inputs))
	}

	var slice []section
	room := left/count + 1 // in the slice being made
	add := func(part section, size int64) { slice, room, left = append(slice, part), room-size, left-size }
	startNext := func() {
		s.slices, slice = append(s.slices, slice), nil
		room = left/(count-int64(len(s.slices))) + 1 // the last has room for all
	}
	for _, p := range pieces {
		if len(slice) > 0 && (room <= 0 || p.whole && p.size/2 > room) {
			startNext()
		}
		for !p.whole && p.size > room {
			cut, err := j.recordAfter(&s, &p.section, p.from+room, buffer)
			if cut < 0 || err != nil {
				return slicing{opened: s.opened}, err
			}
			head := p.section
			head.to, p.from, p.fresh, p.size = cut, cut, false, max(p.size-(cut-p.from), 0)
			add(head, min(cut-head.from, left))
			startNext()
		}
		add(p.section, p.size)
	}
	s.slices = append(s.slices, slice)
	// Few slices that cannot be shared would leave most workers idle.
	if s.uneven && (len(s.slices) == 1 || j.tiesShow() && 2*len(s.slices) <= j.workers) {
		return slicing{opened: s.opened}, nil
	}
	if pieces[0].whole {
		return s, first.Close() // which frees its decoder
	}
	// Whoever shares standard input finds it read.
	_, err = first.file.Seek(pieces[0].from+pieces[0].size, io.SeekStart)
	return s, err
}

// pieces returns a piece for each input, or nil if they cannot be sliced.
func (j *Job) pieces(first *input, later []string) []piece {
	if first.file == nil {
		return nil
	}
	offset, headerLines := first.Position()
	offset += first.offset
	pieces := []piece{{
		section: section{name: first.name, file: first.file, from: offset, to: openEnd, origin: offset, headerLines: headerLines},
		size:    regularSize(first.file.Stat()),
	}}
	for _, name := range later {
		if name == "-" {
			return nil
		}
		pieces = append(pieces, piece{section: section{name: name, to: openEnd, fresh: true}, size: regularSize(os.Stat(name))})
	}
	for i := range pieces {
		switch p := &pieces[i]; {
		case p.size < 0:
			return nil
		case j.compression(p.name) != compressed.None:
			p.file, p.size, p.whole = nil, p.size*compressedWeight, true
		case p.fresh && j.headerInEach():
			return nil // a cut could fall inside it
		default:
			p.size = max(p.size-p.from, 0)
		}
	}
	return pieces
}

// regularSize returns the size of a regular file, and -1 for anything else. A file
// that cannot be examined is reported when it is opened.
func regularSize(info os.FileInfo, err error) int64 {
	if err != nil || !info.Mode().IsRegular() {
		return -1
	}
	return info.Size()
}

// recordAfter returns where a record of the section starts soon after offset, or -1.
func (j *Job) recordAfter(s *slicing, in *section, offset int64, buffer []byte) (_ int64, err error) {
	if in.file == nil {
		if in.file, err = os.Open(in.name); err != nil {
			return -1, err
		}
		s.opened = append(s.opened, in.file)
	}
	n, err := in.file.ReadAt(buffer, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return -1, err
	}
	start := j.format.RecordStart(buffer[:n])
	if start < 0 {
		return -1, nil
	}
	return offset + int64(start), nil
}

func (s *slicing) close() (err error) {
	for _, file := range s.opened {
		err = errors.Join(err, file.Close())
	}
	return err
}
