package fuzz

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// FuzzRadix sorts keys that are the fuzzer's words, each with some random bits flipped.
func FuzzRadix(f *testing.F) {
	f.Add([]byte("one word two word"), uint64(0xff00ff), uint16(300), true, false)
	f.Add([]byte{}, uint64(1<<64-1), uint16(17_000), false, true)
	f.Fuzz(func(t *testing.T, data []byte, mask uint64, n uint16, signed, descending bool) {
		r := rand.New(rand.NewPCG(mask, 0))
		pairs, words := make([]radix.Pair, n%20_000), make([]uint64, n%20_000)
		for i := range pairs {
			key := keys.Prefix(data[8*i%(len(data)+1):]) ^ r.Uint64()&mask
			pairs[i], words[i] = radix.Pair{Prefix: key, Pointer: uint64(i)}, key
		}
		compare := func(a, b uint64) int {
			if descending {
				a, b = b, a
			}
			if signed {
				return cmp.Compare(int64(a), int64(b))
			}
			return cmp.Compare(a, b)
		}
		wantPairs, wantWords := slices.Clone(pairs), slices.Clone(words)
		slices.SortStableFunc(wantPairs, func(a, b radix.Pair) int { return compare(a.Prefix, b.Prefix) })
		slices.SortStableFunc(wantWords, func(a, b uint64) int { return compare(a>>40<<40, b>>40<<40) })
		order := radix.Order{Signed: signed, Descending: descending}
		radix.SortPairs(pairs, make([]radix.Pair, len(pairs)), order)
		radix.SortPacked(words, make([]uint64, len(words)), order)
		require.True(t, slices.Equal(wantPairs, pairs))
		require.True(t, slices.Equal(wantWords, words))
	})
}

func FuzzPointers(f *testing.F) {
	f.Add(1<<24-1, 8191, int64(1<<27-1))
	f.Add(1<<24, 0, int64(1<<51))
	f.Fuzz(func(t *testing.T, partition, page int, offset int64) {
		a, err := pointer.NewAddress(page, offset)
		if page < 0 || page >= 1<<13 || offset < 0 || offset >= 1<<51 {
			require.ErrorIs(t, err, pointer.ErrOutOfRange)
			return
		}
		require.NoError(t, err)
		require.Equal(t, uint64(page)*(1<<51)+uint64(offset), uint64(a))
		p, err := pointer.Pack(partition, a)
		if partition < 0 || partition >= 1<<24 || offset >= 1<<27 {
			require.ErrorIs(t, err, pointer.ErrOutOfRange)
			return
		}
		require.NoError(t, err)
		require.Equal(t, uint64(partition)*(1<<40)+uint64(page)*(1<<27)+uint64(offset), uint64(p))
		require.Equal(t, partition, p.Partition())
		require.Equal(t, a, p.Address())
	})
}

// FuzzKeyComparison holds prefixes and the order of records against bytes.Compare.
func FuzzKeyComparison(f *testing.F) {
	for shared := range uint16(18) {
		f.Add([]byte{}, []byte("\x7f\xff\x00abcdefg"), []byte("\x80\x00"), shared, shared%2 == 0)
		f.Add([]byte{}, []byte("abcdefg\x7f"), []byte("abcdefg\x80"), shared, shared%2 == 0)
		f.Add([]byte("a"), []byte("a\x00"), []byte("a\x00\x00"), shared*3000, shared%2 == 1)
	}
	f.Fuzz(func(t *testing.T, x, y, z []byte, shared uint16, descending bool) {
		three := [][]byte{x, y, z}
		for i, tail := range three {
			align := (int(shared) + i) % 8
			three[i] = append(bytes.Repeat([]byte{0x81}, align+int(shared)), tail...)[align:]
		}
		slices.SortFunc(three, bytes.Compare)
		if descending {
			slices.Reverse(three)
		}
		first, second := three[1], three[2]

		require.Equal(t, binary.BigEndian.Uint64(append(bytes.Clone(first), make([]byte, 8)...)), keys.Prefix(first))
		n := keys.Shared(first, second)
		require.Equal(t, first[:n], second[:n])
		require.True(t, n == len(first) || n == len(second) || first[n] != second[n])

		o := record.Order{Order: radix.Order{Descending: descending}, ByKey: true}
		a, b := record.Record{Prefix: keys.Prefix(first), Key: first}, record.Record{Prefix: keys.Prefix(second), Key: second}
		require.Equal(t, bytes.Equal(first, second), o.CompareRecords(&a, &b) == 0)
		require.LessOrEqual(t, o.CompareRecords(&a, &b), 0)
		require.GreaterOrEqual(t, o.CompareRecords(&b, &a), 0)
	})
}
