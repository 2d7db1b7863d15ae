package sparkpipe

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/shuffle"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func u32(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

func sized(parts ...[]byte) []byte {
	b := slices.Concat(parts...)
	return append(u32(len(b)), b...)
}

func fragment(partition int, b []byte) []byte { return append(u32(partition), sized(b)...) }

func (r request) encode() []byte {
	b := slices.Concat([]byte(requestMark), u32(r.partitions), u32(r.workers),
		binary.BigEndian.AppendUint64(nil, uint64(r.memory)),
		sized([]byte(r.codec.String())), sized([]byte(r.checksum.String())), sized([]byte(r.dataFile)), u32(len(r.dirs)))
	for _, dir := range r.dirs {
		b = append(b, sized([]byte(dir))...)
	}
	return b
}

func smallRequest() request {
	return request{partitions: 3, workers: 1, memory: 4 << 20, codec: codec.LZ4, checksum: shuffle.CRC32, dataFile: "data", dirs: []string{"a", "b"}}
}

func smallTask() []byte {
	return slices.Concat(smallRequest().encode(),
		sized(fragment(2, []byte("one")), fragment(0, nil)), sized(fragment(2, []byte("two"))), sized())
}

// decodeAll returns a session's requests, and passes their fragments to use.
func decodeAll(in io.Reader, use func(req request, partition int, b []byte)) (requests []request, err error) {
	for d := newDecoder(in); ; {
		req, err := d.request()
		if errors.Is(err, io.EOF) {
			return requests, nil
		}
		if err != nil {
			return requests, err
		}
		requests = append(requests, req)
		err = d.batches(func(batch []byte) error {
			return splitBatch(batch, req.partitions, func(p int, b []byte) error { use(req, p, b); return nil })
		})
		if err != nil {
			return requests, err
		}
	}
}

func ignore(request, int, []byte) {}

func TestDecode(t *testing.T) {
	var got [3]string
	in := iotest.OneByteReader(bytes.NewReader(slices.Concat(smallTask(), smallTask())))
	requests, err := decodeAll(in, func(_ request, p int, b []byte) { got[p] += string(b) })
	require.NoError(t, err)
	require.Equal(t, []request{smallRequest(), smallRequest()}, requests)
	require.Equal(t, [3]string{2: "onetwoonetwo"}, got)
}

func TestEveryCutIsRefused(t *testing.T) {
	task := smallTask()
	for n := 1; n < len(task); n++ {
		_, err := decodeAll(bytes.NewReader(task[:n]), ignore)
		require.ErrorIs(t, err, errProtocol, "cut at %d", n)
		require.ErrorContains(t, err, "ends before")
	}
}

func TestBadInputIsNamed(t *testing.T) {
	with := func(change func(*request)) []byte {
		req := smallRequest()
		change(&req)
		return req.encode()
	}
	then := func(b []byte) []byte { return append(smallRequest().encode(), b...) }
	for want, in := range map[string][]byte{
		`starts with "hell"`:              []byte("hello"),
		"partitions is 0":                 with(func(r *request) { r.partitions = 0 }),
		"partitions is 16777217":          with(func(r *request) { r.partitions = maxPartitions + 1 }),
		"workers is 0":                    with(func(r *request) { r.workers = 0 }),
		"budget is 18446744073709551615":  with(func(r *request) { r.memory = -1 }),
		"unknown codec":                   with(func(r *request) { r.codec = 9 }),
		"unknown checksum":                with(func(r *request) { r.checksum = 9 }),
		"length of the data file is 0":    with(func(r *request) { r.dataFile = "" }),
		"length of a directory is 5000":   with(func(r *request) { r.dirs[1] = string(make([]byte, 5000)) }),
		"directories is 0":                with(func(r *request) { r.dirs = nil }),
		"size of a batch is 131073":       then(u32(maxBatch + 1)),
		"partition 3, and the last is 2":  then(sized(fragment(3, nil))),
		"partition -1":                    then(sized(fragment(-1, nil))),
		"9 bytes, and its batch has 0":    then(sized(u32(0), u32(9))),
		"ends inside a fragment's header": then(sized(fragment(0, nil), u32(0))),
	} {
		_, err := decodeAll(bytes.NewReader(in), ignore)
		require.ErrorIs(t, err, errProtocol, want)
		require.ErrorContains(t, err, want)
	}
}

// FuzzProtocol stops short of Serve, which would write to whatever paths it made up.
func FuzzProtocol(f *testing.F) {
	f.Add(smallTask())
	f.Add(slices.Concat(smallRequest().encode(), sized(), smallTask()))
	f.Fuzz(func(t *testing.T, in []byte) {
		requests, err := decodeAll(bytes.NewReader(in), func(req request, partition int, b []byte) {
			require.Less(t, partition, req.partitions)
			require.True(t, bytes.Contains(in, fragment(partition, b)))
		})
		if err != nil {
			require.ErrorIs(t, err, errProtocol)
		}
		for _, req := range requests {
			again, err := newDecoder(bytes.NewReader(req.encode())).request()
			require.NoError(t, err)
			require.Equal(t, req, again)
		}
	})
}
