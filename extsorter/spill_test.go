package extsorter_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/spillwriter"
)

// This test knows of a frame only that its body's length is in the second of its four words.
func TestASpillsSegmentsAreSparkSpillStreams(t *testing.T) {
	keyOf := map[string]func(int) string{
		"records of one size":   func(i int) string { return fmt.Sprintf("%08d", i) },
		"keys that share bytes": func(i int) string { return fmt.Sprint("/a/long/path/", i) },
	}
	for name, key := range keyOf {
		t.Run(name, func(t *testing.T) {
			space := testutil.NewSpace(t, nil)
			task := testutil.Manager(t, 16<<20, nil).NewTask("test")
			s, err := extsorter.NewUnsafeExternalSorter(t.Context(), task, extsorter.Options{Scratch: space, Workers: 1})
			require.NoError(t, err)
			defer func() { require.NoError(t, s.Close()) }()
			var want []string
			for i := range 3000 {
				want = append(want, key(i*7919%3000))
				require.NoError(t, s.Insert(0, []byte(want[i]), []byte("of "+want[i])))
			}
			require.NoError(t, s.Spill())
			slices.Sort(want)

			segments := 0
			for file := space.Files()[0].Data; len(want) > 0; segments++ { // the segments of the index follow
				end := 16 + binary.BigEndian.Uint32(file[4:])
				r, err := spillwriter.NewReader(bytes.NewReader(file[16:end]), codec.None)
				require.NoError(t, err)
				for file = file[end:]; r.Next(); want = want[1:] {
					key := want[0]
					require.Equal(t, keys.Prefix([]byte(key)), r.Prefix())
					require.Equal(t, append(binary.BigEndian.AppendUint32(nil, uint32(len(key))), key+"of "+key...), r.Payload())
				}
				require.NoError(t, r.Err())
			}
			require.Greater(t, segments, 5)
		})
	}
}
