package fuzz

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/shuffle"
)

type shufflePair struct {
	partition  int
	key, value string
}

func shuffleTask(t *testing.T, limit int64) *memory.Task {
	pages := new(page.Checked)
	budget, err := memory.NewManager(memory.Options{Limit: limit, Source: pages})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cmp.Or(budget.Close(), pages.Leaks())) })
	return budget.NewTask("fuzz")
}

func shuffleCollect(r *shuffle.Reader, err error) (pairs []shufflePair, _ error) {
	if err != nil {
		return nil, err
	}
	for r.Next() {
		pairs = append(pairs, shufflePair{r.Partition(), string(r.Key()), string(r.Value())})
	}
	return pairs, cmp.Or(r.Err(), r.Close())
}

// FuzzShuffleModel holds a shuffle to a stable sort of a slice. The seed picks the
// spec, and each byte of the script is a spill, an abandoned attempt or a record.
func FuzzShuffleModel(f *testing.F) {
	for seed := range uint64(24) {
		f.Add(seed, []byte("some records,\x00a spill, \xfflong\xfe ones,\x01 and a retry\x00 of one map"))
	}
	f.Fuzz(func(t *testing.T, seed uint64, script []byte) {
		random := rand.New(rand.NewPCG(seed, 0))
		spec := shuffle.Spec{
			Maps: 2, Partitions: 1 << random.IntN(10), Form: shuffle.Pairs, Strategy: shuffle.Strategy(random.IntN(6)),
			Codec: codec.Codec(random.IntN(4)), Checksum: shuffle.Checksum(random.IntN(4)), Ordered: random.IntN(2) == 0,
		}
		spec.Unique = spec.Ordered && random.IntN(2) == 0
		spec.MapSideCombine = spec.Unique && (spec.Strategy == shuffle.Auto || spec.Strategy == shuffle.Sort)
		task := shuffleTask(t, 2<<20+3*spec.Codec.EncoderMemory()+3*spec.Codec.DecoderMemory())
		manager, err := shuffle.NewManager(t.Context(), shuffle.Options{Dir: t.TempDir()})
		require.NoError(t, err)
		defer func() { require.NoError(t, manager.Close()) }()
		s, err := manager.Register(0, spec)
		require.NoError(t, err)

		var want []shufflePair
		script = script[:min(len(script), 1000)]
		for i, part := range [][]byte{script[:len(script)/2], script[len(script)/2:]} {
			want = append(want, shuffleRunMap(t, s, task, i, spec.Partitions, part, random)...)
		}
		slices.SortStableFunc(want, func(a, b shufflePair) int { return a.partition - b.partition })
		if spec.Ordered {
			slices.SortStableFunc(want, func(a, b shufflePair) int { return cmp.Compare(a.key, b.key) })
			for i := range want {
				want[i].partition = -1
			}
		}
		if spec.Unique {
			want = slices.CompactFunc(want, func(a, b shufflePair) bool { return a.key == b.key })
		}
		got, err := shuffleCollect(s.NewReader(t.Context(), task, shuffle.ReaderOptions{BufferSize: 16 << random.IntN(12)}))
		require.NoError(t, err)
		require.True(t, slices.Equal(want, got), "%+v", spec)
	})
}

func shuffleRunMap(t *testing.T, s *shuffle.Shuffle, task *memory.Task, i, partitions int, script []byte, random *rand.Rand) (written []shufflePair) {
	w, err := s.NewWriter(t.Context(), task, shuffle.WriterOptions{Map: i})
	require.NoError(t, err)
	for n, op := range script {
		switch op {
		case 0:
			require.NoError(t, w.Spill())
		case 1:
			require.NoError(t, w.Close())
			return shuffleRunMap(t, s, task, i, partitions, script[n+1:], random)
		default:
			key, value := bytes.Repeat([]byte{op & 3}, int(op>>2&3)), bytes.Repeat([]byte{byte(n)}, random.IntN(2<<(op>>4)-1))
			value = value[:min(len(value), 60_000)]
			pair := shufflePair{random.IntN(partitions), string(key), string(value)}
			require.NoError(t, w.WritePair(pair.partition, key, value))
			written = append(written, pair)
		}
	}
	_, err = w.Commit()
	require.NoError(t, err)
	return written
}

func shuffleWords(words ...uint64) (b []byte) {
	for _, word := range words {
		b = binary.BigEndian.AppendUint64(b, word)
	}
	return b
}

// shuffleRead reads a map output made of the files, which are named by suffix. The
// only error allowed is ErrCorrupt.
func shuffleRead(t *testing.T, spec shuffle.Spec, files map[string][]byte) ([]shufflePair, bool) {
	stem := filepath.Join(t.TempDir(), "shuffle_0_0_0")
	for suffix, b := range files {
		require.NoError(t, os.WriteFile(stem+suffix, b, 0o600))
	}
	pairs, err := shuffleCollect(shuffle.ReadFile(t.Context(), shuffleTask(t, 1<<32), stem+".data", spec, shuffle.ReaderOptions{BufferSize: 64}))
	if err != nil {
		require.ErrorIs(t, err, codec.ErrCorrupt)
	}
	return pairs, err == nil
}

// An index that is accepted covers each byte of the data once.
func FuzzShuffleIndex(f *testing.F) {
	f.Add(shuffleWords(0, 4, 4, 10))
	f.Add(shuffleWords(0, 11, 10))
	f.Add(shuffleWords(0, 1<<63, 10))
	f.Add(shuffleWords(1, 10))
	f.Add([]byte{0})
	f.Fuzz(func(t *testing.T, index []byte) {
		const data = "0123456789"
		pieces, ok := shuffleRead(t, shuffle.Spec{Form: shuffle.Framed}, map[string][]byte{".data": []byte(data), ".index": index})
		joined := ""
		for _, piece := range pieces {
			require.EqualValues(t, len(joined), binary.BigEndian.Uint64(index[8*piece.partition:]))
			joined += piece.value
		}
		require.Equal(t, ok, joined == data)
	})
}

// Only one checksum file is accepted.
func FuzzShuffleChecksums(f *testing.F) {
	right := shuffleWords(0x00620062, 0x00630063) // Adler-32 of "a" and of "b"
	f.Add(right)
	f.Add(right[:8])
	f.Add(shuffleWords(1<<32|0x00620062, 0x00630063))
	f.Fuzz(func(t *testing.T, sums []byte) {
		_, ok := shuffleRead(t, shuffle.Spec{Form: shuffle.Framed},
			map[string][]byte{".data": []byte("ab"), ".index": shuffleWords(0, 1, 2), ".checksum.ADLER32": sums})
		require.Equal(t, bytes.Equal(sums, right), ok)
	})
}

// The records of a segment that is accepted account for all of its bytes.
func FuzzShuffleSegment(f *testing.F) {
	plain := []byte("\x00\x00\x00\x06\x00\x00\x00\x01kv\x00\x00\x00\x04\x00\x00\x00\x00")
	for c := range uint8(4) {
		encoder, err := codec.NewEncoder(codec.Codec(c))
		require.NoError(f, err)
		for _, b := range [][]byte{plain, plain[:12], {0xff, 0xff, 0xff, 0xff}, {0x7f, 0xff, 0xff, 0xff, 0}} {
			f.Add(c, c%2 == 0, encoder.Append(nil, b))
		}
	}
	f.Fuzz(func(t *testing.T, c uint8, pairs bool, segment []byte) {
		spec, files := shuffle.Spec{Codec: codec.Codec(c % 4)}, map[string][]byte{".data": segment, ".index": shuffleWords(0, uint64(len(segment)))}
		if pairs {
			spec.Form = shuffle.Pairs
		}
		records, ok := shuffleRead(t, spec, files)
		if !ok {
			return
		}
		var framed, decoded []byte
		for _, r := range records {
			if pairs {
				r.value = string(binary.BigEndian.AppendUint32(nil, uint32(len(r.key)))) + r.key + r.value
			}
			framed = append(binary.BigEndian.AppendUint32(framed, uint32(len(r.value))), r.value...)
		}
		spec.Form = shuffle.Framed
		pieces, _ := shuffleRead(t, spec, files)
		for _, piece := range pieces {
			decoded = append(decoded, piece.value...)
		}
		require.Equal(t, decoded, framed)
	})
}
