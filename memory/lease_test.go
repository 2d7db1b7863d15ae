package memory_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

func TestALeaseClosesOnlyWhatItMade(t *testing.T) {
	m := testutil.Manager(t, 1000, nil)
	shared := m.NewTask("shared")
	for _, c := range []struct {
		opts      memory.LeaseOptions
		available int64
	}{
		{memory.LeaseOptions{}, 64 << 20},
		{memory.LeaseOptions{MemoryLimit: 500, LeastLimit: 500}, 500},
		{memory.LeaseOptions{Manager: m, LeastLimit: 2000}, 1000},
		{memory.LeaseOptions{Manager: m, MemoryLimit: 300}, 300},
		{memory.LeaseOptions{Manager: m, MemoryLimit: 3000}, 1000},
		{memory.LeaseOptions{Task: shared}, 1000},
	} {
		lease, err := memory.NewLease(c.opts)
		require.NoError(t, err)
		user := holder(t, lease.Task, "user", 0, nil)
		require.Equal(t, c.available, user.Available())
		require.NoError(t, user.Close())
		require.NoError(t, lease.Close())
		require.NoError(t, lease.Close())

		require.Len(t, m.Snapshot().Tasks, 1)
		require.Equal(t, lease.Manager != m, lease.Manager.SetLimit(t.Context(), 1000) != nil, "only its own manager is closed")
	}
}

func TestBadLeaseOptionsAreNamed(t *testing.T) {
	m := testutil.Manager(t, 1000, nil)
	for want, opts := range map[string]memory.LeaseOptions{
		"set at most one of": {Task: m.NewTask("test"), Manager: m},
		"beside Manager":     {Task: m.NewTask("test"), MemoryLimit: 1},
		"MemoryLimit is -1":  {Manager: m, MemoryLimit: -1},
		"out of memory: MemoryLimit is 9, and these options need at least 10": {Manager: m, MemoryLimit: 9, LeastLimit: 10},
		"out of memory: MemoryLimit is 67108864":                              {LeastLimit: 65 << 20},
	} {
		_, err := memory.NewLease(opts)
		require.ErrorContains(t, err, want)
	}
}
