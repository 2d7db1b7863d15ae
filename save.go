package tungsort

import (
	"context"
	"errors"
	"io"

	"github.com/tungsort/tungsort/extsorter"
)

// Save writes records that are in order as a saved result for [Open], compressed with the
// options' Codec, and returns the bytes written. It applies Descending, Compare, Prefix, Combine,
// Unique and Limit as [Merge] does. It writes strictly in sequence as it reads, all on the
// caller's goroutine. It never spills, and leaves records and w to the caller to close.
//
// It fails with the error of records, of w or of ctx, or with an [ErrOutOfOrder] that gives the
// record's number, counted from 0. What w was given then has no end, and Open refuses it.
//
// It reserves less than [Options.LeastMemory]: a buffer for writing, and twice MaxRecordSize, or
// else twice 64 KiB and more when it must. If a record passes MaxRecordSize or the budget, the
// error is [ErrRecordTooLarge].
func Save(ctx context.Context, w io.Writer, opts Options, records Records) (written int64, err error) {
	lease, err := opts.leaseForStream("save")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, lease.Close()) }()
	m, err := newMerger(ctx, lease.Task, opts, []Records{records})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, m.Close()) }()

	format := opts.setup().Options
	format.Combine, format.Unique, format.Limit = nil, false, 0 // the merger applies these
	return extsorter.Save(ctx, lease.Task, w, format, m.output(opts.Combine))
}
