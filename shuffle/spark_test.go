package shuffle_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/golden"
	"github.com/tungsort/tungsort/shuffle"
)

const firstOutput = "shuffle_0_0_0"

var handles = map[string]shuffle.Strategy{
	"BypassMergeSortShuffleHandle": shuffle.BypassMerge, "SerializedShuffleHandle": shuffle.Serialized, "BaseShuffleHandle": shuffle.Sort,
}

func number(t testing.TB, text string) int {
	n, err := strconv.Atoi(text)
	require.NoError(t, err)
	return n
}

func contents(t testing.TB, path ...string) []byte {
	b, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return b
}

func TestSparksChoiceOfHandle(t *testing.T) {
	r := newRig(t, mib)
	for i, row := range golden.Table(t, "vectors/shuffle_handle.tsv") {
		s, err := r.manager.Register(i, shuffle.Spec{
			Partitions: number(t, row["partitions"]), Form: shuffle.Pairs, Unique: row["aggregator"] == "true",
			MapSideCombine: row["map_side_combine"] == "true", Unrelocatable: row["relocatable"] == "false",
		})
		require.NoError(t, err)
		assert.Equal(t, handles[row["handle"]], s.Strategy(), row)
	}
	for threshold, want := range map[int]shuffle.Strategy{-1: shuffle.Serialized, 9: shuffle.Serialized, 10: shuffle.BypassMerge} {
		s, err := r.manager.Register(100+threshold, shuffle.Spec{Partitions: 10, BypassThreshold: threshold})
		require.NoError(t, err)
		assert.Equal(t, want, s.Strategy())
	}
}

func TestSparksMapOutputs(t *testing.T) {
	for _, c := range golden.Table(t, "shuffle/cases.tsv") {
		t.Run(c["case"], func(t *testing.T) {
			r, dir := newRig(t, 8*mib), golden.Path(t, "shuffle/"+c["case"])
			spec := shuffle.Spec{Maps: 1, Partitions: number(t, c["partitions"]), Strategy: handles[c["handle"]]}
			require.NoError(t, spec.Codec.UnmarshalText([]byte(c["codec"])))
			require.NoError(t, spec.Checksum.UnmarshalText([]byte(cmp.Or(c["checksum"], "none"))))
			read := func(opts shuffle.ReaderOptions) ([]record, error) {
				return collect(shuffle.ReadFile(t.Context(), r.task, filepath.Join(dir, firstOutput+".data"), spec, opts))
			}
			got, err := read(shuffle.ReaderOptions{})
			if strings.Contains(c["case"], "slow-merge") { // Spark stores the checksums of the spills.
				require.ErrorIs(t, err, codec.ErrCorrupt)
				got, err = read(shuffle.ReaderOptions{SkipChecksums: true})
			}
			require.NoError(t, err)

			want := golden.Table(t, "shuffle/"+c["case"]+"/records.tsv")
			require.Len(t, got, len(want))
			input := make([]record, len(got))
			for i, row := range want {
				text := fmt.Sprintf("%x", got[i].value)
				if strings.HasPrefix(row["row"], "sha256:") {
					text = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(got[i].value)))
				}
				require.Equal(t, row["row"], text)
				require.Equal(t, number(t, row["partition"]), got[i].partition)
				input[number(t, row["input_position"])] = got[i]
			}

			s, spillEvery := r.register(spec), 0
			if strings.Contains(c["settings"], "SpillThreshold") {
				spillEvery = 30
			}
			r.write(s, shuffle.WriterOptions{}, input, spillEvery)
			same(t, got, r.read(s, shuffle.ReaderOptions{}))
			if spec.Codec == codec.None {
				require.Len(t, r.files(), 3)
				for _, name := range r.files() {
					assert.Equal(t, contents(t, dir, name), contents(t, r.dir, name), name)
				}
			}
		})
	}
}

// One start of the JVM reads six outputs, joined end to end as one with all their
// partitions: those of three writers, with and without spills.
func TestSparkReadsOurOutputs(t *testing.T) {
	const partitions = 5
	for i, c := range codecs {
		t.Run(c.String(), func(t *testing.T) {
			r, checksum := newRig(t, 5*mib), shuffle.Checksum(i%3)
			var want strings.Builder
			data, index, sums := []byte{}, make([]byte, 8), []byte{}
			for id, strategy := range slices.Concat(indexed, indexed) {
				s, err := r.manager.Register(id, shuffle.Spec{Maps: 1, Partitions: partitions, Strategy: strategy, Codec: c, Checksum: checksum})
				require.NoError(t, err)
				rows := randomRows(uint64(id), 200, partitions-1, 100)
				rows[7].value = strings.Repeat("a long row", 8000)
				if id == 4 { // A row beyond the budget is split between spills, and so between streams.
					rows[9].value = strings.Repeat("large", mib)
				}
				r.write(s, shuffle.WriterOptions{}, rows, id/3*70)
				for _, row := range byPartition(rows) {
					fmt.Fprintf(&want, "%d\t%d\t%x\n", id*partitions+row.partition, len(row.value), row.value)
				}
				stem := filepath.Join(r.dir, fmt.Sprintf("shuffle_%d_0_0", id))
				for word := range slices.Chunk(contents(t, stem+".index")[8:], 8) {
					index = binary.BigEndian.AppendUint64(index, binary.BigEndian.Uint64(word)+uint64(len(data)))
				}
				data, sums = append(data, contents(t, stem+".data")...), append(sums, contents(t, stem+".checksum."+checksum.String())...)
			}
			args := []string{"read-shuffle"}
			for j, suffix := range []string{".data", ".index", ".checksum." + checksum.String()} {
				args = append(args, filepath.Join(r.dir, "joined"+suffix))
				require.NoError(t, os.WriteFile(args[j+1], [][]byte{data, index, sums}[j], 0o600))
			}
			assert.True(t, want.String() == golden.Oracle(t, append(args, c.String())...))
		})
	}
}
