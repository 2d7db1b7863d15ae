package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The error is the system's own, so this holds each system to its own name for it.
func TestThisSystemsClosedPipeIsSilent(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, r.Close())
	_, closed := w.WriteString("a\n")
	require.NoError(t, w.Close())

	var stderr strings.Builder
	assert.Equal(t, statusClosedPipe, exitStatus(closed, &stderr))
	assert.Empty(t, stderr.String())
}
