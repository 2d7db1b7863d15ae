package extsorter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

// A Header is what a saved result says of itself.
type Header struct {
	// Descending, Compare and Prefix say which of those options it was sorted with.
	Descending, Compare, Prefix bool
	Codec                       codec.Codec
}

// Order describes the order in words, such as "ascending by bytes".
func (h Header) Order() string { return savedOrder(h.Descending, h.Compare, h.Prefix).String() }

// ReadHeader checks the two ends of a saved result, and returns what they say.
func ReadHeader(section *io.SectionReader) (Header, error) {
	r, order, err := run.OpenSaved(section)
	if err != nil {
		return Header{}, err
	}
	return Header{order&run.Descending != 0, order&run.ByComparator != 0, order&run.WithPrefix != 0, r.Codec()}, nil
}

// Open returns saved results, which [Result.WriteTo] wrote, as one. Ties go to the earlier
// section, and the options' Combine, Unique and Limit apply to the whole. The sections must stay
// readable until Close, and are read by several goroutines at once.
//
// Open refuses a result whose order is not that of the options, though it cannot tell one function
// from another. A cut or damaged result is a codec.ErrCorrupt, here or when its records are read,
// and one of a later version matches errors.ErrUnsupported.
func Open(ctx context.Context, task *memory.Task, opts Options, sections ...*io.SectionReader) (*Result, error) {
	if err := opts.validate(); err != nil {
		return nil, fmt.Errorf("sorter options: %w", err)
	}
	order, err := opts.savedOrder()
	if err != nil {
		return nil, err
	}
	c := config{Options: opts, saved: true}
	c.OnClose = nil // if this call fails, its caller cleans up
	// The reservation depends on the codecs of all the sections, so all are opened before it is made.
	var first []*run.Run
	for from := 0; from < len(sections); from += openAtOnce {
		runs, err := openSections(ctx, sections, from, order)
		if err != nil {
			return nil, err
		}
		for _, r := range runs {
			if !slices.Contains(c.savedCodecs, r.Codec()) {
				c.savedCodecs = append(c.savedCodecs, r.Codec())
			}
		}
		if from == 0 {
			first = runs
		}
	}
	s, err := newSorter(ctx, task, c)
	if err != nil {
		return nil, err
	}
	result, err := s.adoptAll(first, sections, order)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.config.OnClose = opts.OnClose
	return result, nil
}

// openAtOnce is how many runs may wait, uncharged, for their place in the list. They take under
// 1 MiB. Sections beyond the first so many are opened a second time, when their turn comes.
const openAtOnce = 2048

// openSections reads the ends of up to openAtOnce sections from a number on, all at once, so that
// they share their round trips. The error is that of the first section that has one.
func openSections(ctx context.Context, all []*io.SectionReader, from int, want run.SavedOrder) ([]*run.Run, error) {
	sections := all[from:min(from+openAtOnce, len(all))]
	runs := make([]*run.Run, len(sections))
	var next atomic.Int64
	var mu sync.Mutex
	failedAt, failure := len(sections), error(nil)
	// Each reader starts the next while sections are left. So quick reads need few, and few stacks.
	var readers sync.WaitGroup
	var open func(others int)
	open = func(others int) {
		if others > 0 && next.Load() < int64(len(sections)) {
			readers.Go(func() { open(others - 1) })
		}
		for i := int(next.Add(1) - 1); i < len(sections) && ctx.Err() == nil; i = int(next.Add(1) - 1) {
			err := panics.Catch(func() (err error) {
				runs[i], err = openSection(from+i, sections[i], want)
				return err
			})
			if err != nil {
				next.Store(int64(len(sections)))
				mu.Lock()
				if i < failedAt {
					failedAt, failure = i, err
				}
				mu.Unlock()
			}
		}
	}
	open(min(len(sections), remoteReaders) - 1)
	readers.Wait()
	panics.Resume(failure)
	if failure == nil {
		failure = contextError(ctx)
	}
	return runs, failure
}

func openSection(i int, section *io.SectionReader, want run.SavedOrder) (*run.Run, error) {
	if section == nil {
		return nil, fmt.Errorf("saved result %d is nil", i)
	}
	r, order, err := run.OpenSaved(section)
	if err != nil {
		return nil, fmt.Errorf("saved result %d: %w", i, err)
	}
	if order != want {
		return nil, fmt.Errorf("saved result %d has a different order: it is %v, and the options are %v", i, order, want)
	}
	return r, nil
}

// adoptAll makes a result of the sections. Runs are those of the first, which are open already.
func (s *UnsafeExternalSorter) adoptAll(runs []*run.Run, sections []*io.SectionReader, order run.SavedOrder) (_ *Result, err error) {
	for i := range sections {
		if i > 0 && i%openAtOnce == 0 {
			if runs, err = openSections(s.status.ctx, sections, i, order); err != nil {
				return nil, err
			}
		}
		if err := s.adopt(runs[i%openAtOnce]); err != nil {
			return nil, fmt.Errorf("saved result %d: %w", i, err)
		}
		runs[i%openAtOnce] = nil
		// This merges some runs if they are too many to list.
		if err := s.do(s.control.tidy); err != nil {
			return nil, err
		}
	}
	return s.Finish()
}

// adopt makes a saved run the sorter's.
func (s *UnsafeExternalSorter) adopt(r *run.Run) error {
	if !slices.Contains(s.config.savedCodecs, r.Codec()) {
		return fmt.Errorf("%w: it has changed since it was opened", codec.ErrCorrupt)
	}
	// Largest may be too high for records that fit a segment, which any sorter can read.
	if size := r.Largest - record.Header; size > run.SegmentSize {
		if err := s.reservation.widen(size); err != nil {
			return err
		}
	}
	if r.Records > 0 {
		c := &s.control
		c.mu.Lock()
		defer c.mu.Unlock()
		c.state.Append(0, c.describe(r, 0, false))
		c.addedByClosed += r.Records
	}
	return nil
}
