package plan

import (
	"math/bits"

	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/pointer"
)

// This file sizes a merge. Package merge explains its ranges and blocks.

// A Merge is how a merge's memory is divided.
type Merge struct {
	// Memory is all of it, with what is taken only later.
	Memory int64
	// Workers is the number of cores to keep busy.
	Workers int
	// Ranges may be sorted at once, each of up to Pairs records.
	Ranges, Pairs int
	// Blocks of BlockSize are shared by the chains that are read from files. OwnBytes is for
	// the chains that have a buffer of their own instead: see OwnBuffer.
	Blocks, BlockSize, OwnBytes int
	// Wide is the size of the buffer that chains share for a wide record, unless WideKeys gives
	// each its own. WideRoom may be taken for more of them.
	Wide     int
	WideKeys bool
	WideRoom int64
	// Ahead may be taken for reading ahead.
	Ahead int64
}

const (
	// MaxChains is the most that one merge takes. A range has a page number for each slice.
	MaxChains = (pointer.MaxPage + 1) / 2
	// BlockSize is the least buffer that holds any segment of a run.
	BlockSize = 16 << 10
	// PairMemory is what a record takes in a range, with scratch space.
	PairMemory = 32
	// ChainMemory bounds what is on the heap for each chain.
	ChainMemory = 1280
	// LeastPairs is the fewest that a range has room for.
	LeastPairs = 128
	// LeastPairsEach is the fewest that it has room for from each chain.
	LeastPairsEach = 32

	// A merge has a spare block for every so many chains. With none, a range would end with
	// any chain's block, and cutting it would take far longer than sorting it.
	chainsPerSpare = 4
	// fileChain is what a chain in a file adds to the least merge.
	fileChain = BlockSize + BlockSize/chainsPerSpare + ChainMemory + LeastPairsEach*PairMemory

	offsetSize, headerSize = 4, 16 // of an entry in a block
)

// BenchmarkSorter in the root package chose these.
const (
	maxBlockSize = 256 << 10
	// rangeSize, of records and pairs, fits a core's cache.
	rangeSize = 1 << 20
	// A range takes sizeEach bytes from each chain, which makes the cost of the cut small.
	// For that, it may grow to maxRangeSize.
	sizeEach, maxRangeSize = 10 << 10, 4 << 20
	pairsEach              = 64 // or this many records from each, if that is fewer bytes
	// comparedEach records from each chain keep the cut's calls of a comparator, which are
	// serial, to a few in a hundred.
	comparedEach = 128
	// maxRadixPairs is the most pairs that the radix sort takes in one step.
	maxRadixPairs = 12 << 10
)

// The disk suite of bench/ chose these.
const (
	// A chain is read ahead by at least minAhead, or not at all, and by at most diskAhead. Reads
	// gain little beyond decentAhead.
	minAhead, decentAhead, diskAhead = 24 << 10, 512 << 10, 2 << 20
	// A merge may have at least this much in flight, however few its chains.
	leastDiskAhead, leastRemoteAhead = 8 << 20, 64 << 20
)

// inputs sum up the chains of a merge.
type inputs struct {
	chains, files        int // files are the chains that are not all in memory
	records, bytes, held int64
	pairs                int
	widest               int
	// Of the chains in files, some are so tiny that a smaller buffer holds them whole, and some
	// have wide records. These are how many, and the bytes of their own buffers.
	tiny, tinyBytes, wide, wideBytes int
}

func inputsOf(runs []Run) (in inputs) {
	in.addAll(runs)
	return in
}

func (in *inputs) addAll(runs []Run) {
	for i := 0; i < len(runs); {
		chain := runs[i:ChainEnd(runs, i)]
		in.add(chain)
		i += len(chain)
	}
}

func (in *inputs) add(chain []Run) {
	var records int64
	for i := range chain {
		r := &chain[i]
		records, in.bytes, in.held = records+r.Records, in.bytes+r.Bytes, in.held+r.Held
	}
	in.chains, in.records = in.chains+1, in.records+records
	in.pairs += int(min(max(records, 1), LeastPairsEach))
	switch size := OwnBuffer(chain, true); {
	case size == 0:
		return
	case size < BlockSize:
		in.tiny, in.tinyBytes = in.tiny+1, in.tinyBytes+size
	case size > BlockSize:
		in.wide, in.wideBytes = in.wide+1, in.wideBytes+size
	}
	in.files++
	for i := range chain {
		in.widest = max(in.widest, buffer.PartSize(int(chain[i].Widest)))
	}
}

// OwnBuffer returns the size of the one buffer that a chain cannot do without, or 0 if it is
// in memory. If that is BlockSize, the chain uses the shared blocks.
func OwnBuffer(chain []Run, wideKeys bool) (size int) {
	if r := &chain[0]; len(chain) == 1 && r.Held == 0 && r.Widest == 0 && r.Bytes < BlockSize/2 && r.Whole {
		// It has no index, so the buffer need only hold the run.
		return int(min(r.Bytes+offsetSize*r.Records+511, BlockSize) &^ 511)
	}
	for i := range chain {
		if chain[i].Held == 0 {
			size = max(size, BlockSize)
		}
		if wideKeys {
			size = max(size, buffer.PartSize(int(chain[i].Widest)))
		}
	}
	return size
}

// SmallestMerge returns the merge of some runs that has the least memory.
func SmallestMerge(runs []Run) Merge { return inputsOf(runs).smallest(false) }

// smallest returns the merge that has the least memory.
func (in inputs) smallest(wideKeys bool) Merge {
	m := Merge{Workers: 1, Ranges: 1, Pairs: max(in.pairs, LeastPairs), BlockSize: BlockSize, OwnBytes: in.tinyBytes}
	m.Blocks = in.files - in.tiny
	// Few wide chains need less with a buffer each than with blocks and one to share.
	if m.WideKeys = wideKeys || in.wideBytes <= in.wide*BlockSize+in.widest; m.WideKeys {
		m.Blocks, m.OwnBytes = m.Blocks-in.wide, m.OwnBytes+in.wideBytes
	} else {
		m.Wide = in.widest
	}
	m.Blocks += m.Blocks / chainsPerSpare
	m.Memory = m.allocated(in.chains)
	return m
}

func (in inputs) least(wideKeys bool) int64 { return in.smallest(wideKeys).Memory }

// allocated returns what a merge takes when it opens.
func (m *Merge) allocated(chains int) int64 {
	return int64(chains*ChainMemory + buffer.Size(m.Ranges*m.Pairs*PairMemory) + page.Round(m.Blocks*m.BlockSize+m.OwnBytes+m.Wide))
}

// bound returns at least what the chains add to the least merge of many, with WideKeys.
func (in inputs) bound() int64 {
	blocks := in.files - in.tiny - in.wide
	return int64(blocks*(BlockSize+BlockSize/chainsPerSpare) + in.tinyBytes + in.wideBytes + in.chains*ChainMemory + in.pairs*PairMemory)
}

// mergeOverhead is what a merge needs beside the bound of its chains.
func mergeOverhead() int64 { return int64(2 * page.Round(LeastPairs*PairMemory)) }

// sizeMerge spends up to some memory on more and larger ranges, on more and larger blocks, and
// on reading ahead. It returns the smallest merge if even that takes more.
func (p *planner) sizeMerge(in inputs, memory int64, workers int) Merge {
	m := in.smallest(p.WideKeys)
	extra := memory - m.Memory - mergeOverhead()
	if extra <= 0 {
		return m
	}
	if in.bytes >= 2*rangeSize {
		m.Workers = workers
	}
	if m.Wide > 0 {
		m.WideRoom = min(extra/2, int64(2*in.files*m.Wide))
		extra -= m.WideRoom
	}
	if p.Slow {
		m.Ahead = p.sizeAhead(in, extra)
		extra -= m.Ahead
	}
	typical := max(in.bytes/max(in.records, 1), 1)
	var text int64 // for each record of a range
	if p.need.Formats {
		text = 2 * (typical + headerSize)
	}
	rangeMemory := extra / 2
	if in.files == 0 {
		rangeMemory = extra
	}
	least := int64(m.Pairs) * PairMemory
	p.sizeRanges(&m, in, typical, rangeMemory+least, PairMemory+text)
	extra -= int64(m.Ranges*m.Pairs)*(PairMemory+text) - least
	sizeBlocks(&m, in, typical, max(extra, 0))
	m.Memory = min(m.allocated(in.chains)+m.WideRoom+m.Ahead+int64(m.Ranges*m.Pairs)*text, memory)
	return m
}

// sizeAhead returns the part of some memory that is for reading ahead. That is half, or nearly all
// if reads would otherwise be small.
func (p *planner) sizeAhead(in inputs, memory int64) int64 {
	files, least, most := int64(in.files), int64(leastDiskAhead), memory-memory/8
	if files == 0 || most < files*minAhead {
		return 0
	}
	if p.Remote {
		least = leastRemoteAhead
	}
	ahead := min(max(min(memory/2, files*diskAhead), files*decentAhead, least), most, in.bytes+files*minAhead)
	if ahead >= leastDiskAhead { // it is cut from huge pages
		ahead -= ahead % HugePage
	}
	return ahead
}

func (p *planner) sizeRanges(m *Merge, in inputs, typical, memory, perRecord int64) {
	chains, each := int64(in.chains), typical+PairMemory
	cheapCut := min(sizeEach*chains, maxRangeSize) / max(each, sizeEach/pairsEach)
	if m.Ahead > 0 {
		cheapCut *= 2 // the goroutine that cuts must also keep the reads going
	}
	ideal := max(min(rangeSize/each, maxRadixPairs), cheapCut)
	if p.Compares {
		ideal = max(ideal, comparedEach*chains)
	}
	ideal = max(min(ideal, in.records+LeastPairsEach*chains), 2*chains, LeastPairs)
	// Twice as many ranges as workers lets each go straight on to another.
	least := min(int64(m.Pairs), ideal)
	if m.Workers > 1 {
		m.Ranges = int(min(max(memory/(max(ideal/4, least)*perRecord), 1), 2*int64(m.Workers)))
	}
	m.Pairs = int(max(min(memory/(int64(m.Ranges)*perRecord), ideal), least))
	if m.Ranges == 1 {
		m.Workers = 1 // handing over a job, only to wait for it, would be slower
	}
}

// sizeBlocks gives a chain a block that is being cut, one that is being loaded, and its part
// of those that ranges still point into.
func sizeBlocks(m *Merge, in inputs, typical, extra int64) {
	if m.Blocks == 0 {
		return
	}
	room := extra + int64(m.Blocks)*BlockSize
	chains := int64(in.files - in.tiny)
	if m.WideKeys {
		chains -= int64(in.wide)
	}
	inRanges := int64(m.Ranges*m.Pairs) * typical
	size := min(max(room-inRanges, room/2)/(3*chains), in.bytes/(4*chains), maxBlockSize)
	size = 1 << (bits.Len64(uint64(max(size, BlockSize))) - 1)
	m.BlockSize, m.Blocks = int(size), int(min(room/size, 2*chains+min(inRanges, in.bytes)/size+int64(m.Workers)))
}
