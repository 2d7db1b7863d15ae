package join

import (
	"errors"
	"fmt"

	"github.com/tungsort/tungsort"
)

// ErrUnsorted is matched by the error for a key that is less than the one before it.
var ErrUnsorted = errors.New("join: input is not sorted")

// A side is one input, whose order it checks.
type side struct {
	name    string
	records tungsort.Records
	read    int64
	key     []byte // a copy of the last distinct key; its capacity is MaxRecordSize
	repeat  bool   // the current record's key equals the one before
	null    bool
	ended   bool
}

// advance moves to the next record, or to the end.
func (s *side) advance(opts *Options) error {
	if !s.records.Next() {
		s.ended, s.repeat = true, false
		return s.records.Err()
	}
	key, order := s.records.Key(), 1
	if s.read++; s.read > 1 {
		order = opts.Compare(key, s.key)
	}
	switch s.repeat = order == 0; {
	case order < 0:
		return fmt.Errorf("%w: the key of %s record %d is less than the one before it", ErrUnsorted, s.name, s.read)
	case len(key) > cap(s.key):
		return s.tooLarge("key", len(key), opts)
	case order > 0:
		s.key = append(s.key[:0], key...)
		s.null = opts.IsNull != nil && opts.IsNull(key)
	}
	return nil
}

func (s *side) tooLarge(part string, size int, opts *Options) error {
	return fmt.Errorf("join: %w: the %s of %s record %d has %d bytes, and MaxRecordSize is %d",
		tungsort.ErrRecordTooLarge, part, s.name, s.read, size, opts.MaxRecordSize)
}
