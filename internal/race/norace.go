//go:build !race

// Package race tells whether the race detector is on.
package race

// Enabled is true in a build with the race detector.
const Enabled = false
