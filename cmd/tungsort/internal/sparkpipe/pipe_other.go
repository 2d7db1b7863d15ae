//go:build !linux

package sparkpipe

import "os"

// EnlargePipe does nothing: only Linux lets a reader resize its pipe.
func EnlargePipe(*os.File) {}
