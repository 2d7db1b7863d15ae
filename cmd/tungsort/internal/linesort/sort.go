package linesort

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort"
)

// A sorter runs the workers of one sort. Each takes a block of input, finds its
// records, encodes their keys and adds them to one tungsort.Sorter, where ties go
// by writer and then by Add. Blocks reach the workers in one of three ways:
//
//   - Regular files are cut into slices. Each worker reads one slice and has a
//     writer of its own. The writers are made in input order, so ties keep it.
//     Compressed files make uneven slices. If ties are identical records, a worker
//     then goes on from its own slice to help with the others.
//   - Anything else, such as a pipe, is one feed that all workers take blocks from.
//     If ties are identical records, each worker has a writer here too.
//   - If the order of ties shows, as under -s and -u, the workers of one feed encode
//     side by side, and then take turns to add their blocks in input order.
//
// A record may be a fifth of the budget, so only one worker at a time holds more
// than a block: the one whose turn it is, or else the one that holds longRecord.
// A record and its encoded keys may be several times that. From the first that
// does not fit, the sort goes on with a comparator.
//
// The locks are taken in this order: a feed's, the turn or longRecord, replacing.
type sorter struct {
	job   *Job
	order order
	// plainValue is the value of a record that is its own key.
	plainValue []byte

	feeds   []*feed
	workers []*worker
	turns   *turns // nil unless workers take turns
	// sliceOrder says that ties depend on the order of the workers' writers.
	sliceOrder bool

	longRecord sync.Mutex
	// replacing guards records and the workers' writers. It is held for reading
	// while they are used, and for writing by the switch to a comparator.
	replacing sync.RWMutex
	records   *tungsort.Sorter
	comparing atomic.Bool

	// The failure that comes first in the input is the one reported, so workers
	// that have not yet reached it go on.
	failing  sync.Mutex
	failedAt atomic.Int64 // a block's position
	failure  error
}

// beforeAll is the position of a failure that stops every worker at once.
const beforeAll = -1

// errReadAgain asks for the slices to be sorted from their start with a comparator.
var errReadAgain = errors.New("a key is too long to encode")

// Sort writes the records of the inputs to out in order, once it has read them all.
func (j *Job) Sort(ctx context.Context, out io.Writer) (err error) {
	s := &sorter{job: j, order: j.order}
	if j.opts.Count {
		s.order, s.plainValue = countingOrder{j.order}, countOfOne
	}
	defer func() { err = cmp.Or(err, s.closeRecords()) }()
	if err := s.read(ctx); err != nil {
		return err
	}
	return j.writeOutput(ctx, out, func(out io.Writer) error {
		if err := j.header.writeTo(out); err != nil || j.limit() == 0 {
			return err
		}
		return s.writeTo(out, appendCount)
	})
}

// read adds every record of the inputs.
func (s *sorter) read(ctx context.Context) (err error) {
	j := s.job
	defer s.freeWorkers()
	if err := s.addWorkers(1); err != nil {
		return err
	}
	first, later, err := j.readHeader(ctx, &j.format, s.workers[0].text)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, first.Close()) }()

	slicing, err := j.slice(first, later, s.workers[0].encoding.Bytes())
	defer func() { err = cmp.Or(err, slicing.close()) }()
	if err != nil {
		return err
	}
	if slicing.slices == nil {
		return s.readShared(ctx, first, later)
	}
	s.workers[0].endBlock() // what it holds of the first input is read again
	if err = s.readSlices(ctx, slicing); errors.Is(err, errReadAgain) {
		s.comparing.Store(true)
		err = s.readSlices(ctx, slicing)
	}
	return err
}

func (s *sorter) readSlices(ctx context.Context, slicing slicing) (err error) {
	j, count := s.job, len(slicing.slices)
	helping := slicing.uneven && !j.tiesShow()
	if helping {
		count = j.workers
	}
	if err := s.addWorkers(count); err != nil {
		return err
	}
	if err := s.newRecords(ctx); err != nil {
		return err
	}
	s.sliceOrder, s.feeds = count > 1 && j.tiesShow(), nil
	for i, slice := range slicing.slices {
		const blocksInSlice = 1 << 40 // more than any has
		s.feeds = append(s.feeds, &feed{job: j, sections: slice, position: int64(i) * blocksInSlice})
	}
	for i, w := range s.workers {
		own := i % len(s.feeds)
		w.records, w.feeds = 0, s.feeds[own:own+1]
		if helping {
			w.feeds = slices.Concat(s.feeds[own:], s.feeds[:own])
		}
		if _, err := w.adder(); err != nil { // makes the writers in input order
			return err
		}
	}
	return s.runWorkers(ctx)
}

func (s *sorter) readShared(ctx context.Context, first *input, later []string) error {
	j := s.job
	if err := s.addWorkers(j.workers); err != nil {
		return err
	}
	shared := &feed{job: j, in: first}
	s.feeds = []*feed{shared}
	for _, name := range later {
		shared.sections = append(shared.sections, section{name: name, fresh: true})
	}
	if len(s.workers) > 1 && j.tiesShow() {
		s.turns = newTurns()
	}
	for _, w := range s.workers {
		w.feeds = s.feeds
		if s.turns != nil {
			if err := w.queue.allocate(&j.format); err != nil {
				return err
			}
		}
	}
	if err := s.newRecords(ctx); err != nil {
		return err
	}
	return s.runWorkers(ctx)
}

// tiesShow reports whether the order of equal records can be seen in the output.
func (j *Job) tiesShow() bool { return j.opts.Stable && !j.wholeLine }

// encodes reports whether records are added as their encodings, not as they are.
func (s *sorter) encodes() bool { return !s.job.wholeLine && !s.comparing.Load() }

// addWorkers brings the number of workers up to count.
func (s *sorter) addWorkers(count int) error {
	for len(s.workers) < count {
		w, err := newWorker(s)
		if err != nil {
			return err
		}
		s.workers = append(s.workers, w)
	}
	return nil
}

func (s *sorter) freeWorkers() {
	for _, w := range s.workers {
		s.job.records.Add(w.records)
		w.text.Free()
		w.encoding.Free()
		w.queue.page.Free()
	}
}

func (s *sorter) runWorkers(ctx context.Context) error {
	s.failure = nil
	s.failedAt.Store(math.MaxInt64)
	// The first worker may still hold a long record that came with the header.
	s.workers[0].step(ctx, s.workers[0].feeds[0])
	var running sync.WaitGroup
	for _, w := range s.workers[1:] {
		running.Go(func() { w.run(ctx) })
	}
	s.workers[0].run(ctx)
	running.Wait()
	for _, f := range s.feeds {
		s.fail(math.MaxInt64, f.in.Close())
	}
	return s.failure
}

// fail notes an error, if there is one, in the block at a position.
func (s *sorter) fail(position int64, err error) {
	if err == nil {
		return
	}
	s.failing.Lock()
	defer s.failing.Unlock()
	if s.failure == nil || position < s.failedAt.Load() {
		s.failure = err
		s.failedAt.Store(position)
	}
}

// newRecords replaces the sorter, if there is one, with an empty one.
func (s *sorter) newRecords(ctx context.Context) (err error) {
	if err := s.closeRecords(); err != nil {
		return err
	}
	opts := s.job.sorterOptions()
	if s.comparing.Load() {
		opts.Compare = s.job.order.Compare
	} else {
		opts.Descending = s.job.descending
	}
	s.records, err = tungsort.New(ctx, opts)
	return err
}

// switchToComparator moves the records so far to a sorter that compares them.
// Equal records keep their order on the way, and stay ahead of later ones. The
// caller is the worker that may hold a long record.
func (s *sorter) switchToComparator(ctx context.Context) (err error) {
	j := s.job
	s.replacing.Lock()
	defer s.replacing.Unlock()
	defer func() { s.fail(beforeAll, err) }()
	if s.sliceOrder { // what one slice has yet to add must go before the next one's records
		return errReadAgain
	}
	if err := s.closeWriters(); err != nil {
		return err
	}
	moved, err := j.newStash(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, moved.close()) }()
	// A count has a line of its own here, so that its record is read again as it was.
	countLine := func(dst []byte, count uint64) []byte {
		return append(strconv.AppendUint(dst, count, 10), j.opts.Terminator)
	}
	if err := s.writeTo(moved, countLine); err != nil {
		return err
	}
	s.comparing.Store(true)
	if err := s.newRecords(ctx); err != nil {
		return err
	}
	text, err := moved.all().open()
	if err != nil {
		return err
	}
	return cmp.Or(s.addAgain(text), text.Close())
}

func (s *sorter) addAgain(text io.Reader) error {
	buffer, err := newLineBuffer(&s.job.format)
	if err != nil {
		return err
	}
	defer buffer.Free()
	r := s.job.format.NewReader(text, buffer)
	value := make([]byte, len(s.plainValue))
	for r.Next() {
		if s.job.opts.Count {
			count, err := strconv.ParseUint(string(r.Record()), 10, 64)
			if err != nil || !r.Next() {
				return cmp.Or(err, r.Err(), io.ErrUnexpectedEOF)
			}
			binary.LittleEndian.PutUint64(value, count)
		}
		if err := s.records.Add(r.Record(), value); err != nil {
			return err
		}
	}
	return r.Err()
}

// writeTo writes the records in order. If they are counted, each follows what count appends.
func (s *sorter) writeTo(out io.Writer, count func(dst []byte, count uint64) []byte) error {
	order, terminator := s.order, s.job.opts.Terminator
	line := func(dst, record, _ []byte) []byte { return append(append(dst, record...), terminator) }
	if s.encodes() {
		line = func(dst, key, value []byte) []byte { return append(order.AppendLine(dst, key, value), terminator) }
	}
	if !s.job.opts.Count {
		return s.records.WriteSorted(out, line)
	}
	return s.records.WriteSorted(out, func(dst, key, value []byte) []byte { return line(count(dst, countOf(value)), key, value) })
}

func (s *sorter) closeWriters() (err error) {
	for _, w := range s.workers {
		err = cmp.Or(err, w.closeWriter())
	}
	return err
}

func (s *sorter) closeRecords() error {
	if s.records == nil {
		return nil
	}
	err := s.closeWriters()
	records, total := s.records, &s.job.stats
	s.records = nil
	stats := records.Stats()
	total.Runs += stats.Runs
	total.MergePasses += stats.MergePasses
	total.BytesSpilled += stats.BytesSpilled
	return cmp.Or(err, records.Close())
}
