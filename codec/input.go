package codec

import (
	"errors"
	"io"
)

// maxEmptyReads is how often a reader may return no bytes and no error before
// it is taken to be broken.
const maxEmptyReads = 100

// errCut says that the input ended inside what was asked for.
var errCut = errors.New("the stream is cut short")

// An input hands out encoded bytes, from a slice without copying them or from a
// reader, so that one parser serves Decode and Read.
type input struct {
	rest    []byte    // what is left of the slice, if r is nil
	r       io.Reader // the stream
	buf     []byte    // where take puts what it reads from r
	offset  int64     // how many bytes take has handed out
	failure error     // r's first error other than io.EOF
}

// Read reads from r and notes a failure, which tells it apart from damage
// whatever a decompressor makes of it.
func (in *input) Read(p []byte) (int, error) {
	for empty := 0; in.failure == nil; empty++ {
		if empty == maxEmptyReads {
			in.failure = io.ErrNoProgress
			break
		}
		n, err := in.r.Read(p)
		if err != io.EOF {
			in.failure = err
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
	return 0, in.failure
}

// take returns the next n bytes, at most maxBodyLen, which last until the next
// call. If there are fewer it returns io.EOF for none and errCut for some.
func (in *input) take(n int) ([]byte, error) {
	var p []byte
	if in.r == nil {
		got := min(n, len(in.rest))
		p, in.rest = in.rest[:got], in.rest[got:]
	} else {
		got, _ := io.ReadFull(in, in.buf[:n]) // Read has noted any failure.
		p = in.buf[:got]
	}
	in.offset += int64(len(p))
	switch {
	case len(p) == n:
		return p, nil
	case in.failure != nil:
		return nil, in.failure
	case len(p) == 0:
		return nil, io.EOF
	}
	return nil, errCut
}
