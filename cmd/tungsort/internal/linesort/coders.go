package linesort

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime/debug"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/compressed"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/size"
	"github.com/tungsort/tungsort/memory"
)

// The decoders of compressed inputs and the encoder of the output live on the Go heap, and are
// charged to the budget. A job opens no more at once than fit in 1/coderShare of it, but always
// those that it cannot do without. If these are of a usual size and do not fit, the budget is raised.
const coderShare = 2

// mostGarbage is how much of the heap may belong to closed coders. Their part of the budget is
// the sorter's again, and nothing else would make the collector run.
const mostGarbage = 2 << 20

// A coderCharge is the part of the budget that one decoder or encoder has.
type coderCharge struct {
	job  *Job
	held int64
}

// raise brings the charge up to a total.
func (c *coderCharge) raise(ctx context.Context, total int64) error {
	j, more := c.job, total-c.held
	all := j.coders.Add(more)
	var err error
	if total > compressed.UsualReaderMemory && all > j.asked/coderShare {
		err = fmt.Errorf("decompressing it takes %s, and that may be half of the buffer size; -S %dM would hold it",
			size.Format(total>>20<<20), (all*coderShare+1<<20-1)>>20)
	} else if err = j.raiseBudget(ctx, 0); err == nil {
		err = j.buffers.Acquire(ctx, more)
	}
	if err == nil {
		c.held = total
		return nil
	}
	j.coders.Add(-more)
	if errors.Is(err, memory.ErrOutOfMemory) { // a merge must not take it for one that it can go on from
		return fmt.Errorf("its codec does not fit beside the lines held; raise -S: %s", err.Error())
	}
	return err
}

// release gives the charge back. The coder must be unreachable by then.
func (c *coderCharge) release() {
	j := c.job
	if j.garbage.Add(c.held) > mostGarbage {
		j.garbage.Store(0)
		debug.FreeOSMemory()
	}
	j.buffers.Release(c.held)
	j.coders.Add(-c.held)
	c.held = 0
}

// compression returns the format of an input.
func (j *Job) compression(name string) compressed.Format {
	if !j.opts.Decompress {
		return compressed.None
	}
	return compressed.Of(name)
}

// mostDecoders returns how many of some inputs may be open at once, for their decoders' sake.
func (j *Job) mostDecoders(names []string) int64 {
	var largest int64
	for _, name := range names {
		largest = max(largest, j.compression(name).ReaderMemory(name))
	}
	if largest == 0 {
		return math.MaxInt64
	}
	return max((j.asked/coderShare-j.opts.Compress.WriterMemory())/largest, 1)
}

// A decoder is the text of a compressed file.
type decoder struct {
	io.Reader
	file   io.Closer
	charge coderCharge
}

// newDecoder takes over a file that is read through source, unless it fails.
func (j *Job) newDecoder(name string, source io.Reader, file io.Closer) (_ *decoder, err error) {
	d := &decoder{file: file, charge: coderCharge{job: j}}
	d.Reader, err = j.compression(name).NewReader(name, source, func(total int64) error { return d.charge.raise(j.ctx, total) })
	if err != nil {
		d.charge.release()
		return nil, err
	}
	return d, nil
}

func (d *decoder) Close() error {
	d.Reader = nil
	d.charge.release()
	return d.file.Close()
}

// writeOutput gives write the output, behind an encoder if it is to be compressed. After a
// failure the data is left without its end, so that nobody takes it for whole.
func (j *Job) writeOutput(ctx context.Context, out io.Writer, write func(io.Writer) error) error {
	if j.opts.Compress == compressed.None {
		return write(out)
	}
	charge := coderCharge{job: j}
	defer charge.release()
	if err := charge.raise(ctx, j.opts.Compress.WriterMemory()); err != nil {
		return err
	}
	encoder, err := j.opts.Compress.NewWriter(out)
	if err != nil {
		return err
	}
	if err := write(encoder); err != nil {
		return err
	}
	return encoder.Close()
}
