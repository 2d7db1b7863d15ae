//go:build unix && !linux

package scratch

import "os"

func openUnnamed(dir string) (*os.File, error) { return createAndUnlink(dir) }
