package compressed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/race"
)

func compress(t *testing.T, f Format, text string) []byte {
	var file bytes.Buffer
	w, err := f.NewWriter(&file)
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, errors.Join(err, w.Close()))
	return file.Bytes()
}

// zstdStream returns a frame that, like those of zstd from a pipe, asks for a window.
func zstdStream(t *testing.T, window int, text string) []byte {
	var file bytes.Buffer
	w, err := zstd.NewWriter(&file, zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, errors.Join(err, w.Flush(), w.Close()))
	return file.Bytes()
}

// skippable is a zstd frame with no text, as pzstd writes before each of its frames.
const skippable = "\x50\x2a\x4d\x18\x04\x00\x00\x00size"

func decompress(f Format, file []byte) (text string, charged int64, err error) {
	r, err := f.NewReader("name", bytes.NewReader(file), func(total int64) error {
		charged = total
		return nil
	})
	if err != nil {
		return "", charged, err
	}
	all, err := io.ReadAll(r)
	return string(all), charged, err
}

// A sample is a file of several parts, and the text that it has if it is cut after each.
type sample struct {
	file  []byte
	whole map[int]string
}

func samples(t *testing.T) map[Format]sample {
	join := func(texts []string, parts ...[]byte) sample {
		s := sample{whole: map[int]string{}}
		for i, part := range parts {
			s.file = append(s.file, part...)
			s.whole[len(s.file)] = strings.Join(texts[:i+1], "")
		}
		return s
	}
	var block bytes.Buffer // of bgzip, which has an extra field
	w := gzip.NewWriter(&block)
	w.Extra, w.Name = []byte("BC\x02\x00\x00\x00"), "name"
	_, err := io.WriteString(w, "fig\n")
	require.NoError(t, errors.Join(err, w.Close()))
	streams, err := os.ReadFile("testdata/two-streams.bz2") // from bzip2 -9 and bzip2 -1
	require.NoError(t, err)
	second, repeated := bytes.Index(streams, []byte("BZh1")), strings.Repeat("\n", 300)
	return map[Format]sample{
		Gzip:  join([]string{"pear\n", "fig\n", ""}, compress(t, Gzip, "pear\n"), block.Bytes(), compress(t, Gzip, "")),
		Bzip2: join([]string{"pear\napple\n", "fig\n"}, streams[:second], streams[second:]),
		Zstd: join([]string{"pear\n", "", repeated, "", "fig\n"},
			compress(t, Zstd, "pear\n"), []byte(skippable), zstdStream(t, 1<<10, repeated), compress(t, Zstd, ""), zstdStream(t, 1<<16, "fig\n")),
	}
}

func TestEveryCutFailsOrIsAWholeFile(t *testing.T) {
	for f, s := range samples(t) {
		for cut := range len(s.file) + 1 {
			got, _, err := decompress(f, s.file[:cut])
			if want, whole := s.whole[cut]; whole {
				require.NoError(t, err, "%s cut at %d", f, cut)
				require.Equal(t, want, got)
				continue
			}
			require.ErrorContains(t, err, "name: it is cut short", "%s cut at %d", f, cut)
			require.False(t, errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF))
		}
	}
}

func TestDamageFailsOrLeavesTheText(t *testing.T) {
	for f, s := range samples(t) {
		caught := 0
		for i := range s.file {
			file := slices.Clone(s.file)
			file[i] ^= 1 << (i % 8)
			if got, _, err := decompress(f, file); err != nil {
				require.ErrorContains(t, err, "name: ")
				caught++
			} else { // the bit was in a time or a name, say
				require.Equal(t, s.whole[len(file)], got, "%s damaged at %d", f, i)
			}
		}
		assert.Greater(t, caught, len(s.file)/2, f)
		for _, file := range []string{"plain\n", "this is plain text\n", string(s.file) + "this is plain text\n"} {
			_, _, err := decompress(f, []byte(file))
			assert.ErrorIs(t, err, ErrFormat, f)
		}
	}
}

func TestEachZstdFrameIsChargedBeforeItIsRead(t *testing.T) {
	file := slices.Concat([]byte(skippable), zstdStream(t, 1<<16, "small\n"), zstdStream(t, 1<<24, "large\n"))
	name := filepath.Join(t.TempDir(), "a.zst")
	require.NoError(t, os.WriteFile(name, file, 0o600))
	assert.EqualValues(t, zstdReaderMemory+1<<16, Zstd.ReaderMemory(name))

	refusal := errors.New("too much")
	r, err := Zstd.NewReader("name", bytes.NewReader(file), func(total int64) error {
		if total > 1<<24 {
			return refusal
		}
		return nil
	})
	require.NoError(t, err)
	text, err := io.ReadAll(r)
	assert.Equal(t, "small\n", string(text))
	assert.ErrorIs(t, err, refusal)
}

func TestMemoryIsCovered(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector changes what is allocated")
	}
	allocated := func(work func()) int64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		work()
		runtime.ReadMemStats(&after)
		return int64(after.TotalAlloc - before.TotalAlloc)
	}
	random := rand.New(rand.NewPCG(26, 0))
	var text []byte
	for len(text) < 3<<20 {
		text = fmt.Appendf(text, "%x GET /index/%d\n", random.Uint64(), random.IntN(1000))
	}
	for _, f := range []Format{Gzip, Zstd} {
		assert.Less(t, allocated(func() {
			w, err := f.NewWriter(io.Discard)
			require.NoError(t, err)
			_, err = w.Write(text)
			require.NoError(t, errors.Join(err, w.Close()))
		}), f.WriterMemory(), f)
	}
	for f, file := range map[Format][]byte{Gzip: compress(t, Gzip, string(text)), Zstd: zstdStream(t, 2<<20, string(text)), Bzip2: samples(t)[Bzip2].file} {
		_, charged, err := decompress(f, file)
		require.NoError(t, err)
		assert.Less(t, allocated(func() {
			r, err := f.NewReader("name", bytes.NewReader(file), func(int64) error { return nil })
			require.NoError(t, err)
			_, err = io.Copy(io.Discard, r)
			require.NoError(t, err)
		}), charged, f)
	}
}
