// Package plan makes all of a sorter's decisions about memory and runs.
//
// [Next] is a pure function. It is given the [State] of a sorter and the [Need] of one
// goroutine, and returns one [Step] towards that need. The sorter carries the step out and
// asks again, until the step is Grant or Done. Nothing here locks, reads a file or looks at
// a clock, so tables can test it, and a model can run it over a terabyte of mere sizes.
//
// # Words
//
//	share        the part of the budget that the sorter is owed, beside its neighbours
//	reservation  the part of the share that no neighbour can take
//	working      the part of the reservation that holds either one batch or a merge of two runs
//	room         the share, less the rest of the reservation: all that batches, runs and merges may hold
//	extras       large buffers and cached indexes, which make the sorter faster and can be dropped
//	job          a step in progress, during which the sorter's lock is not held
//	pass         a job that merges some neighbouring runs into one
//	lane, chain  see [List] and [Run.Follows]
//
// # Why the loop ends
//
// Every step but Grant, Done and Refuse leaves less to do. It frees memory, shortens the
// list of runs, or waits for a job that will. The neighbours are asked only once for a need, and
// once more after each pass. When there is nothing left to free, the whole reservation is idle,
// and that holds a batch of one record or a merge of two runs. So whatever its neighbours do, a
// sorter is never refused. All beyond that, such as large buffers or a fold in a pass, is taken
// only if it is there.
//
// # Why neighbours do not fight
//
// A sorter plans on its fair share as it was when the need arose, and not on what is idle. Say that
// a neighbour has a merge of the whole budget, and is asked for half. A merge is given up whole, so
// for a moment everything is idle. If this sorter took it all, the neighbour would ask it back for
// its next record. So a merge that does not fit the share has passes make its runs fewer first.
//
// A merge that is suspended must read its buffers again. That is cheap once, and ruinous
// every 32 KiB. So the bytes that suspensions waste are added up, and once they pass an eighth
// of the useful ones, the sorter makes its runs fewer, until its merges are so small that nobody
// need suspend them: see [State.Thrashing].
package plan

// A Need is what a goroutine wants of its sorter.
type Need struct {
	Kind NeedKind
	// Share is the most that the sorter may plan on for this need.
	Share int64
	// Asked says that the neighbours have been asked for memory already.
	Asked bool
	// Refused says that a step's memory has been refused, although it seemed to be there.
	Refused bool
	// Pressed says that this need has lowered State.Ceiling already.
	Pressed bool
	// MayCombine says that this goroutine may call the caller's Combine.
	MayCombine bool

	// Bytes depends on the kind. For a Pin it is what is wanted, and for a Split the output buffer
	// of each reader. For a Release it is what the sorter may go on holding beyond its reservation.
	Bytes int64
	// Readers is the number of ranges that a Split asks for, and once it is met, can have.
	Readers int
	// Formats says that the workers of a Read turn records into text.
	Formats bool
	// Writer describes the writer that a Fill is for.
	Writer Writer
}

// Releases reports whether the need is to hold less.
func (n *Need) Releases() bool { return n.Kind == Release || n.Kind == SpillAll }

// A NeedKind says what a Need is for.
type NeedKind uint8

const (
	// Fill is a batch with room for a writer's next record, or the end of its open batch.
	Fill NeedKind = iota
	// Tidy is room in the list of runs.
	Tidy
	// Pin is bytes that the reservation covers, such as an iterator's output.
	Pin
	// Settle is a moment when no job is running, so that the caller can look at all the runs.
	Settle
	// Cut is runs that hold no more than the first Limit records.
	Cut
	// Index is memory for the runs' indexes.
	Index
	// Read is a merge of all the runs.
	Read
	// Split is runs that several readers can merge at once.
	Split
	// Retire is a state in which the sorter will never have to write again, so that it can lend out
	// its buffers for writing: all runs are in files, and the reservation can merge them at once.
	Retire
	// Release is memory for a neighbour.
	Release
	// SpillAll is every record in a file.
	SpillAll
)

// A Writer describes a writer's open batch, and what it has yet to add.
type Writer struct {
	ID int
	// Record is the size of the next record, or 0 if the batch is only to be sealed.
	Record int
	// Typical is what a record takes in a batch, with its pointers.
	Typical int64
	// Used is what the open batch's records would take in a new one, and Bytes in a run.
	Used, Bytes int64
	// Records is the number in the open batch.
	Records int
	// Last, if positive, says that the writer is closing, with this many records to add.
	Last int
	// Proven says that the writer has filled a batch, and so is likely to fill another.
	Proven bool
	// Folding says that the batch folds equal keys as they come, and that this pays.
	Folding bool
}

// A Step is what the sorter does next. Each kind uses the fields that its comment names.
type Step struct {
	Kind  StepKind
	Bytes int64
	// Count is the most records in a batch, or the number of ranges that a Split can have.
	Count int
	// Writer is the ID of a writer, and Victim an index in State.Merges.
	Writer, Victim int
	Runs           Window
	Merge          Merge
	Fold           bool

	// Target says where a new run goes, and PageSize what it lies in if that is memory.
	Target   Target
	PageSize int
	// Background lets a worker do the job, while this goroutine goes on.
	Background bool
	// Short says that the sorter's own input has filled its memory, as opposed to a neighbour
	// asking for it. The controller then sets State.Spilling.
	Short bool
	// Writes and Reads are the large buffers that the sorter should have, where they are set.
	Writes, Reads Buffers
}

// A StepKind says what a Step does.
type StepKind uint8

const (
	// Done says that the need is met, and takes no memory.
	Done StepKind = iota
	// Grant meets the need with a batch of Bytes and Count, with a Merge, or with plain Bytes.
	Grant
	// Reclaim asks the neighbours for Bytes.
	Reclaim
	// Wait is for a job or a read to end, or to free some memory.
	Wait
	// Seal sorts a Writer's open batch, and makes a run of it in the Target.
	Seal
	// Spill moves one of the Runs from memory to a file.
	Spill
	// Pass makes one run in the Target of some Runs, with a Merge and perhaps a Fold.
	Pass
	// Trim finds the Limit-th record of all runs with a Merge, and drops those after it.
	Trim
	// Suspend closes the Victim, and keeps only its place in each run.
	Suspend
	// DropExtras frees the large buffers and the cached indexes.
	DropExtras
	// Refuse says that the reservation does not cover the need, which is a fault of the sorter's.
	Refuse
)

// A Target is where a new run lies.
type Target uint8

const (
	// ToFile writes it to scratch space.
	ToFile Target = iota
	// ToMemory copies it to new pages, or writes it if those are refused.
	ToMemory
	// InPlace leaves a batch's records where they are, with a table of their order.
	InPlace
)

// Buffers are Count sets for reading or writing runs, each of which moves Size bytes at once.
type Buffers struct{ Size, Count int }

// Next returns the next step towards a need.
func Next(s *State, need *Need) Step {
	p := planner{s, *need, max(min(need.Share, s.Share)-s.Garbage(), s.Reserved)}
	step := p.next()
	if actual := max(s.Held+s.Available, s.Reserved); step.Kind == Refuse && actual < p.share {
		// The neighbours keep more than their shares, so make do with what there is.
		p.share = actual
		step = p.next()
	}
	return step
}

// A planner is the arguments of one call to Next.
type planner struct {
	*State
	need  Need
	share int64
}

func (p *planner) next() Step {
	switch kind := p.need.Kind; {
	case p.Ending > 0:
		return Step{Kind: Wait} // a spill or a pass would free what such a merge is reading
	case p.need.Releases():
		return p.release()
	case p.Releasing > 0:
		return Step{Kind: Wait} // or this goroutine would take what is being freed
	case kind == Fill:
		return p.fill()
	case kind == Tidy:
		step, _ := p.shortenList()
		return step
	case kind == Pin:
		return p.orElse(p.need.Bytes, p.need.Bytes, Step{Kind: Grant, Bytes: p.need.Bytes})
	case p.Jobs > 0:
		return Step{Kind: Wait} // the rest look at all the runs
	case kind == Settle:
		return Step{Kind: Grant}
	case kind == Cut:
		return p.cut()
	case kind == Index:
		return p.index()
	case kind == Split:
		return p.split()
	case kind == Retire:
		return p.retire()
	}
	return p.read()
}
