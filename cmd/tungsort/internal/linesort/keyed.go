package linesort

import (
	"bytes"
	"errors"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
)

// A merge or a check encodes each record once, as a sort does, and then compares bytes. Only a
// record whose encoding passes keySize is compared as it is.
const keySize = 4 << 10

// A keyed is a record and its encoding, which is nil if it has none.
type keyed struct{ line, key []byte }

// keyOf returns a record's encoding, or nil if that passes buf, which has keySize bytes. The error
// is that of a bad CSV record.
func (j *Job) keyOf(buf, record []byte) ([]byte, error) {
	if j.wholeLine {
		if len(record) >= keySize {
			return nil, nil
		}
		return record, nil
	}
	key, _, ok := j.order.Encode(buf, record)
	if !ok && j.opts.CSV != nil {
		return nil, j.opts.CSV.Check(record)
	}
	return key, nil
}

// compare returns the order of two records.
func (j *Job) compare(a, b *keyed) int {
	switch {
	case a.key == nil || b.key == nil:
		return j.order.Compare(a.line, b.line)
	case j.descending:
		return bytes.Compare(b.key, a.key)
	}
	return bytes.Compare(a.key, b.key)
}

var errLongKey = errors.New("a record is too long to encode")

// A keyedInput is an input whose keys are the encodings of its records. It stops on one that is
// too long, with errLongKey.
type keyedInput struct {
	*input
	buf, key []byte
}

func (k *keyedInput) Next() bool {
	if !k.nextUnchecked() {
		return false
	}
	key, err := k.job.keyOf(k.buf, k.Record())
	if err != nil {
		k.refuse(err)
	}
	k.key = key
	return key != nil
}

func (k *keyedInput) Key() []byte { return k.key }

func (k *keyedInput) Err() error {
	if k.onRecord {
		return errLongKey
	}
	return k.input.Err()
}

// A lastLine keeps a record after its reader has moved on. Its line is nil before the first, and
// after a failure to keep one.
type lastLine struct {
	keyed
	buffer  *lines.Buffer
	keyRoom []byte
}

func (j *Job) newLastLine() (*lastLine, error) {
	buffer, err := newLineBuffer(&j.format)
	return &lastLine{buffer: buffer, keyRoom: make([]byte, 0, keySize)}, err
}

func (l *lastLine) set(record keyed) error {
	l.keyed = keyed{}
	if l.buffer.Grown() {
		l.buffer.Shrink()
	}
	for len(record.line) > len(l.buffer.Bytes()) {
		if err := l.buffer.Grow(0); err != nil {
			return err
		}
	}
	l.line = append(l.buffer.Bytes()[:0], record.line...)
	if record.key != nil {
		l.key = append(l.keyRoom, record.key...)
	}
	return nil
}
