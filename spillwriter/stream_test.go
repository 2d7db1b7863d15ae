package spillwriter_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/spillwriter"
)

func TestAStreamInMemory(t *testing.T) {
	stream := make([]byte, spillwriter.CountSize+2*spillwriter.HeaderSize+3)
	spillwriter.PutCount(stream, 2)
	spillwriter.PutHeader(stream[4:], 0x0102, 3)
	copy(stream[16:], "abc")
	spillwriter.PutHeader(stream[19:], 7, 0)
	const want = "\x00\x00\x00\x02" + "\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x01\x02abc" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x07"
	require.Equal(t, want, string(stream))

	records, count, err := spillwriter.Parse(stream)
	require.NoError(t, err)
	require.Equal(t, 2, count)
	require.Equal(t, want[4:], string(records))

	for n := range stream {
		_, _, err := spillwriter.Parse(stream[:n])
		require.ErrorIs(t, err, codec.ErrCorrupt, "cut after %d bytes", n)
	}
	_, _, err = spillwriter.Parse(append(bytes.Clone(stream), 0))
	require.ErrorIs(t, err, codec.ErrCorrupt)
}
