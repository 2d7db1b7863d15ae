package pressure

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

type record struct{ key, value []byte }

type sliceRecords struct {
	record
	rest []record
}

func (s *sliceRecords) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.record, s.rest = s.rest[0], s.rest[1:]
	return true
}
func (s *sliceRecords) Key() []byte   { return s.key }
func (s *sliceRecords) Value() []byte { return s.value }
func (s *sliceRecords) Err() error    { return nil }

func TestVerifyCatchesWrongOutput(t *testing.T) {
	for _, name := range Shapes() {
		var sorted []record
		want, err := workload{shape: findShape(name), records: 20_000}.generate(func(key, value []byte) error {
			sorted = append(sorted, record{bytes.Clone(key), bytes.Clone(value)})
			return nil
		})
		require.NoError(t, err)
		slices.SortStableFunc(sorted, func(a, b record) int { return bytes.Compare(a.key, b.key) })
		require.NoError(t, verify(&sliceRecords{rest: sorted}, want), name)

		require.ErrorContains(t, verify(&sliceRecords{rest: sorted[1:]}, want), "went in", name)
		sorted[0], sorted[1] = sorted[1], sorted[0]
		require.ErrorContains(t, verify(&sliceRecords{rest: sorted}, want), "out of order", name)
		sorted[0], sorted[1] = sorted[1], sorted[0]
		sorted[7].value[20] ^= 1
		require.ErrorContains(t, verify(&sliceRecords{rest: sorted}, want), "went in", name)
	}
}
