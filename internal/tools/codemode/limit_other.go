//go:build !linux

package codemode

// limitGrowth does nothing: outside Linux only the sampler bounds memory.
func limitGrowth(uint64) {}
