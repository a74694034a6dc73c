package codemode

import (
	"fmt"
	"os"
	"syscall"
)

// limitGrowth has the kernel refuse this process more than room bytes of new address space. The limit
// is relative because Go's runtime, and the race detector far more, start with a large reservation.
func limitGrowth(room uint64) {
	var pages uint64
	statm, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return // the sampler remains
	}
	limit := pages*uint64(os.Getpagesize()) + room
	_ = syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}) // it fails under a tighter one
}
