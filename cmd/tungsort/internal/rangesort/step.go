// Package rangesort holds the steps of a sort of lines that is spread over many
// machines. It knows nothing of how their inputs and outputs travel.
//
//  1. [Step.Keys] encodes a sample of the lines. Someone sorts the keys as bytes,
//     and picks some of them, or any other byte strings, as bounds.
//  2. [Step.Split] groups the lines of one piece of the input by range.
//  3. [Step.Sort] sorts the lines of one range, from every piece.
//
// The sorted ranges, one after another, are the sorted input. All three steps get
// their keys from [keys.Order.Encode], so they cannot disagree about the order.
package rangesort

import (
	"context"
	"errors"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/scratch"
)

const (
	// blockSize is that of a buffer of lines, until a longer line comes.
	blockSize = 128 << 10

	// A line may take a fifth of the budget, as in "tungsort sort": three fifths for
	// the sorter, and one for the buffer that it is read into. With keys it needs
	// another buffer, and the limit covers the keys too.
	lineShare, keyedLineShare = 5, 6
)

// A Spec says what the sort does. Every step of one sort must have the same.
type Spec struct {
	Order      keys.Options
	Unique     bool // of equal lines, keep the first
	Terminator byte
}

// Resources are what one step may use.
type Resources struct {
	// Manager serves this step alone, which sets its limit. Passing the same one to
	// step after step saves mapping its pages again.
	Manager *memory.Manager
	Budget  int64 // raised if it is too small to work in
	Workers int
	Scratch scratch.Space
}

// Stats say what a step did.
type Stats struct {
	Spills       int
	BytesSpilled int64
	PeakMemory   int64
}

// A Step is one call of Keys, Split or Sort. Each input must be whole lines, with
// a terminator after the last.
type Step struct {
	ctx       context.Context
	spec      Spec
	order     *keys.Order
	resources Resources
	format    lines.Format // its MaxLine covers a line's keys too

	task     *memory.Task
	buffers  *memory.Consumer
	input    *lines.Buffer
	encoding *lines.Buffer // nil if a line is its own key; never shrinks, so it holds any key seen
}

// NewStep returns a step, which the caller must close.
func NewStep(ctx context.Context, spec Spec, resources Resources) (*Step, error) {
	order, err := keys.New(spec.Order)
	if err != nil {
		return nil, err
	}
	s := &Step{ctx: ctx, spec: spec, order: order, resources: resources}
	share, longBuffers := int64(lineShare), int64(1)
	if !order.WholeLine() {
		share, longBuffers = keyedLineShare, 2
	}
	allocate := func(size int) (*memory.Page, error) { return s.buffers.AllocatePage(ctx, size) }
	s.format = lines.Format{
		Terminator:   spec.Terminator,
		Block:        blockSize,
		MaxLine:      int(min(max(resources.Budget/share, blockSize), lines.MaxLength)),
		Allocate:     allocate,
		AllocateLong: allocate,
	}

	// Only one buffer grows at a time. The output's block is taken when the input has
	// shrunk, so it fits in the room for that growth.
	const reserve = 2 * blockSize // input and encoding
	longest := s.format.MaxLine + 1
	long := s.format.PeakGrowth(longest) + (longBuffers-1)*int64(page.Round(longest))
	least := s.sorterOptions().LeastMemory() + reserve + long
	if err := resources.Manager.SetLimit(ctx, max(resources.Budget, least)); err != nil {
		return nil, err
	}
	s.task = resources.Manager.NewTask("range sort")
	s.buffers, err = s.task.NewConsumer(ctx, memory.ConsumerOptions{Name: "line buffers", Reserve: reserve})
	if err != nil {
		return nil, errors.Join(err, s.task.Close())
	}
	s.input, err = s.format.NewBuffer(longest)
	if err == nil && !order.WholeLine() {
		s.encoding, err = s.format.NewBuffer(s.format.MaxLine)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Step) sorterOptions() tungsort.Options {
	return tungsort.Options{
		Task:          s.task,
		MaxRecordSize: s.format.MaxLine,
		Scratch:       s.resources.Scratch,
		Workers:       s.resources.Workers,
		Descending:    s.order.Descending(),
		Unique:        s.spec.Unique,
	}
}

// Close frees the step's memory.
func (s *Step) Close() error {
	return errors.Join(s.buffers.Close(), s.task.Close())
}
