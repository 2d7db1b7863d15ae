// Package fuzz holds the project's fuzz targets and model tests, and nothing to
// import. Their seeds run with the other tests; the script fuzz/run fuzzes each
// target for a chosen time.
package fuzz
