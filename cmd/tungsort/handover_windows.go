package main

// handOver does nothing: the sort that Windows has takes other options.
func handOver([]string) {}
