package sparkpipe

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
)

func requestIn(t *testing.T) request {
	req := smallRequest()
	req.codec, req.dataFile, req.dirs = codec.None, filepath.Join(t.TempDir(), "data"), []string{t.TempDir()}
	return req
}

// randomTask returns a task of so many batches, and each partition's bytes.
func randomTask(req request, batches int) (task []byte, segments [][]byte) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	task, segments = req.encode(), make([][]byte, req.partitions)
	for range batches {
		var batch []byte
		for range 100 {
			p, b := random.IntN(req.partitions), make([]byte, random.IntN(1200))
			_, _ = source.Read(b) // it never fails
			batch, segments[p] = append(batch, fragment(p, b)...), append(segments[p], b...)
		}
		task = append(task, sized(batch)...)
	}
	return append(task, sized()...), segments
}

func TestServeWritesTaskAfterTask(t *testing.T) {
	spilling, empty := requestIn(t), requestIn(t)
	empty.partitions, empty.memory = 300, 8<<20
	first, firstSegments := randomTask(spilling, 150)
	second, secondSegments := randomTask(empty, 0)

	var out bytes.Buffer
	require.NoError(t, Serve(t.Context(), bytes.NewReader(slices.Concat(first, second)), &out, "v1.2.3"))
	greeting, err := out.ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "tungsort v1.2.3 protocol 1\n", greeting)
	checkReply(t, &out, spilling, firstSegments, true)
	checkReply(t, &out, empty, secondSegments, false)
	require.Zero(t, out.Len())
}

func checkReply(t *testing.T, out *bytes.Buffer, req request, segments [][]byte, spilled bool) {
	t.Helper()
	next := func() int64 { return int64(binary.BigEndian.Uint64(out.Next(8))) }
	require.Equal(t, replyMark, string(out.Next(4)))
	for _, count := range []string{"spills", "spilled from memory", "spilled to disk"} {
		require.Equal(t, spilled, next() > 0, count)
	}
	require.LessOrEqual(t, next(), req.memory)
	for _, segment := range segments {
		require.EqualValues(t, len(segment), next())
	}
	for _, segment := range segments {
		require.EqualValues(t, crc32.ChecksumIEEE(segment), next())
	}
	data, err := os.ReadFile(req.dataFile)
	require.NoError(t, err)
	require.True(t, bytes.Equal(slices.Concat(segments...), data))
	requireNoScratch(t, req)
}

func requireNoScratch(t *testing.T, req request) {
	t.Helper()
	left, err := os.ReadDir(req.dirs[0])
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestServeFailures(t *testing.T) {
	serve := func(ctx context.Context, req request, batches, cut int) error {
		task, _ := randomTask(req, batches)
		err := Serve(ctx, bytes.NewReader(task[:len(task)-cut]), new(bytes.Buffer), "v")
		require.NoFileExists(t, req.dataFile)
		requireNoScratch(t, req)
		return err
	}
	require.ErrorIs(t, serve(t.Context(), requestIn(t), 150, 4), errProtocol)

	small := requestIn(t)
	small.memory = 1000
	err := serve(t.Context(), small, 1, 0)
	require.ErrorIs(t, err, memory.ErrOutOfMemory)
	require.ErrorContains(t, err, "spark.tungsort.memory")

	lost := requestIn(t)
	lost.dataFile = filepath.Join(lost.dataFile, "below")
	require.ErrorIs(t, serve(t.Context(), lost, 1, 0), os.ErrNotExist)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, serve(ctx, requestIn(t), 1, 0), context.Canceled)
}
