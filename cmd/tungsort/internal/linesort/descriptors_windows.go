package linesort

// spareDescriptors returns how many inputs may be open at once.
func spareDescriptors() int { return mostFanIn }
