package extsorter_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/testutil"
)

// The root package's tests save records, through this Save.
func TestSaveRefusesWhatItCannotApply(t *testing.T) {
	task := testutil.Manager(t, 1<<20, nil).NewTask("save")
	none := extsorter.NewChainedIterator()
	for want, opts := range map[string]extsorter.Options{
		"Unique and Limit do not apply": {Unique: true},
		"Limit do not apply":            {Limit: 1},
		"ordered ByKey or ByComparator": {Order: insorter.Order{By: insorter.Unordered}},
	} {
		var file bytes.Buffer
		_, err := extsorter.Save(t.Context(), task, &file, opts, none)
		assert.ErrorContains(t, err, want)
		assert.Zero(t, file.Len())
	}
	_, err := extsorter.Save(t.Context(), nil, io.Discard, extsorter.Options{}, none)
	assert.ErrorContains(t, err, "the task is nil")
	require.NoError(t, task.Close())
}
