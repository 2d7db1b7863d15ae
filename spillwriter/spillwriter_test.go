package spillwriter_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/golden"
	"github.com/tungsort/tungsort/spillwriter"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type record struct {
	prefix  uint64
	payload string
}

func eachCodec(t *testing.T, test func(*testing.T, codec.Codec)) {
	for c := codec.None; c <= codec.Zstd; c++ {
		t.Run(c.String(), func(t *testing.T) { test(t, c) })
	}
}

// records makes one record of each length, half of it compressible.
func records(lengths ...int) []record {
	random := rand.NewChaCha8([32]byte{1})
	all := make([]record, len(lengths))
	for i, n := range lengths {
		payload := make([]byte, n)
		_, _ = random.Read(payload[:n/2])
		all[i] = record{random.Uint64(), string(payload)}
	}
	return all
}

func write(t *testing.T, c codec.Codec, all []record) []byte {
	t.Helper()
	var file bytes.Buffer
	w, err := spillwriter.NewWriter(&file, c, len(all))
	require.NoError(t, err)
	for _, r := range all {
		require.NoError(t, w.Write(r.prefix, []byte(r.payload)))
	}
	require.NoError(t, w.Close())
	require.NoError(t, w.Close())
	return file.Bytes()
}

func read(t *testing.T, c codec.Codec, file io.Reader) ([]record, error) {
	t.Helper()
	r, err := spillwriter.NewReader(file, c)
	require.NoError(t, err)
	all := []record{}
	for r.Next() {
		require.Equal(t, len(r.Payload()), cap(r.Payload()))
		all = append(all, record{r.Prefix(), string(r.Payload())})
	}
	require.False(t, r.Next())
	require.NoError(t, r.Close())
	return all, r.Err()
}

func TestGoldenFiles(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(golden.Path(t, "spill"), "*.spill"))
	require.NoError(t, err)
	require.Len(t, paths, 35)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			name := strings.Split(filepath.Base(path), ".")
			var c codec.Codec
			require.NoError(t, c.UnmarshalText([]byte(name[1])))
			file, err := os.ReadFile(path)
			require.NoError(t, err)

			got, err := read(t, c, bytes.NewReader(file))
			require.NoError(t, err)
			want := golden.Table(t, "spill/"+name[0]+".tsv")
			require.Len(t, got, len(want))
			for i, r := range got {
				payload := hex.EncodeToString([]byte(r.payload))
				if len(r.payload) > 1024 {
					payload = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(r.payload)))
				}
				require.Equal(t, want[i]["prefix"], fmt.Sprintf("%016x", r.prefix))
				require.Equal(t, want[i]["length"], strconv.Itoa(len(r.payload)))
				require.Equal(t, want[i]["payload"], payload)
			}
			if c == codec.None {
				require.Equal(t, file, write(t, c, got))
			}
		})
	}
}

func requireSparkReads(t *testing.T, c codec.Codec, all []record) {
	var want strings.Builder
	for _, r := range all {
		payload := cmp.Or(hex.EncodeToString([]byte(r.payload)), "-")
		fmt.Fprintf(&want, "%016x\t%d\t%s\n", r.prefix, len(r.payload), payload)
	}
	path := filepath.Join(t.TempDir(), "spill")
	require.NoError(t, os.WriteFile(path, write(t, c, all), 0o600))
	got := golden.Oracle(t, "read-spill", path, c.String())
	require.True(t, got == want.String(), "Spark read: %.200s", got)
}

func TestSparkReadsOurFiles(t *testing.T) {
	eachCodec(t, func(t *testing.T, c codec.Codec) {
		requireSparkReads(t, c, records(1, 0, 7, 32768, 13, 300_000, 100))
	})
	// A frame of one block has another header, with a content size.
	t.Run("short zstd", func(t *testing.T) { requireSparkReads(t, codec.Zstd, records(5000, 3)) })
}

func TestRoundTripAtBufferEdges(t *testing.T) {
	eachCodec(t, func(t *testing.T, c codec.Codec) {
		for n := 1<<16 - 30; n <= 1<<16+1; n++ {
			want := records(n, 0, 5, 2*n, 1)
			got, err := read(t, c, iotest.DataErrReader(bytes.NewReader(write(t, c, want))))
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func TestCutOrFailingAtEveryByte(t *testing.T) {
	want := records(0, 9, 120, 1, 0)
	eachCodec(t, func(t *testing.T, c codec.Codec) {
		file := write(t, c, want)
		for n := range file {
			got, err := read(t, c, iotest.OneByteReader(bytes.NewReader(file[:n])))
			require.ErrorIs(t, err, codec.ErrCorrupt, "cut at %d", n)
			require.ErrorContains(t, err, "offset")
			require.Equal(t, want[:len(got)], got)

			got, err = read(t, c, io.MultiReader(bytes.NewReader(file[:n+1]), iotest.ErrReader(os.ErrPermission)))
			require.Same(t, os.ErrPermission, err, "failure after %d", n+1)
			require.Equal(t, want[:len(got)], got)
		}
	})
}

func TestDamageIsNamed(t *testing.T) {
	const one, prefix = "\x00\x00\x00\x01", "01234567"
	eachCodec(t, func(t *testing.T, c codec.Codec) {
		encoder, err := codec.NewEncoder(c)
		require.NoError(t, err)
		for file, want := range map[string]string{
			"\xff\xff\xff\xff":                      "offset 0: corrupt data: the count is -1",
			one + "\xff\xff\xff\xfe" + prefix:       "offset 4: corrupt data: the length of record 1 is -2",
			one + one + prefix + "ab":               "offset 17: corrupt data: bytes follow the last of 1 records",
			one + "\x7f\xff\xff\xff" + prefix + "a": "offset 17: corrupt data: the file ends in record 1 of 1",
		} {
			encoded := encoder.Append(nil, []byte(file))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := read(t, c, bytes.NewReader(encoded))
			runtime.ReadMemStats(&after)
			require.ErrorIs(t, err, codec.ErrCorrupt)
			require.ErrorContains(t, err, want)
			require.Less(t, int64(after.TotalAlloc-before.TotalAlloc), c.DecoderMemory()+128<<10)
		}
		_, err = read(t, c, bytes.NewReader(append(write(t, c, records(3)), 0)))
		require.ErrorIs(t, err, codec.ErrCorrupt)
	})
}

type stuckReader struct{}

func (stuckReader) Read([]byte) (int, error) { return 0, nil }

func TestStuckReader(t *testing.T) {
	eachCodec(t, func(t *testing.T, c codec.Codec) {
		_, err := read(t, c, stuckReader{})
		require.ErrorIs(t, err, io.ErrNoProgress)
	})
}

func TestWriterHoldsToItsCount(t *testing.T) {
	tooMany := int64(math.MaxInt32) + 1
	for _, count := range []int{-1, int(tooMany)} {
		_, err := spillwriter.NewWriter(io.Discard, codec.None, count)
		require.ErrorContains(t, err, strconv.Itoa(count))
	}
	w, err := spillwriter.NewWriter(io.Discard, codec.None, 1)
	require.NoError(t, err)
	require.ErrorContains(t, w.Close(), "after 0 records of a count of 1")

	w, err = spillwriter.NewWriter(io.Discard, codec.None, 0)
	require.NoError(t, err)
	require.ErrorContains(t, w.Write(0, nil), "more records than the count of 0")
	require.Error(t, w.Close())

	w, err = spillwriter.NewWriter(io.Discard, codec.None, 0)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	require.ErrorContains(t, w.Write(0, nil), "closed")
}

func TestWriteFailureReachesClose(t *testing.T) {
	broken := errors.New("broken")
	eachCodec(t, func(t *testing.T, c codec.Codec) {
		for _, size := range []int{1, 1 << 20} {
			pr, pw := io.Pipe()
			require.NoError(t, pr.CloseWithError(broken))
			w, err := spillwriter.NewWriter(pw, c, 1)
			require.NoError(t, err)
			require.Equal(t, size > 1, errors.Is(w.Write(0, make([]byte, size)), broken))
			require.ErrorIs(t, w.Close(), broken)
		}
	})
}

func TestNoAllocationPerRecord(t *testing.T) {
	eachCodec(t, func(t *testing.T, c codec.Codec) {
		const runs = 5000
		var file bytes.Buffer
		w, err := spillwriter.NewWriter(&file, c, runs+1)
		require.NoError(t, err)
		payload := make([]byte, 100)
		require.Zero(t, testing.AllocsPerRun(runs, func() { _ = w.Write(1, payload) }))
		require.NoError(t, w.Close())

		r, err := spillwriter.NewReader(&file, c)
		require.NoError(t, err)
		require.Zero(t, testing.AllocsPerRun(runs, func() { r.Next() }))
		require.False(t, r.Next())
		require.NoError(t, r.Err())
	})
}
