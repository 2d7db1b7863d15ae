package size

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/tungsort/tungsort/internal/hostmemory"
)

// Only macOS needs mappableUnder, but Linux can say whether its answer is right.
func TestMappableIsWhatTheLimitLeaves(t *testing.T) {
	var before unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_AS, &before))
	if before.Cur != unix.RLIM_INFINITY {
		t.Skip("there is a limit already")
	}
	assert.Equal(t, uint64(unlimited), mappableUnder(unix.RLIMIT_AS))

	const room = 4 << 30
	used := uint64(hostmemory.Used(os.DirFS("/"), "VmSize:"))
	require.Positive(t, used)
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: used + room, Max: before.Max}))
	defer func() { require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &before)) }()
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_AS, &limit))
	if limit == before {
		t.Skip("an emulator has ignored the limit")
	}
	assert.InDelta(t, room, mappableUnder(unix.RLIMIT_AS), room/8) // a new thread takes some
}
