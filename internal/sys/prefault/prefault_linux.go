package prefault

import (
	"runtime"
	"syscall"
	"unsafe"
)

const (
	// startHeap is about how much heap a run uses before its first request.
	startHeap = 3 << 20
	// step is small, so that the runtime never waits long for the lock on the address space.
	step = 128 << 10
	// The runtime maps its heap piece by piece, and what it has not mapped yet cannot be filled. These bound the wait for it.
	maxWaits, waitNanoseconds = 100, 30_000

	populateWrite = 23 // MADV_POPULATE_WRITE, which changes no content
)

// Go initialises a package as soon as its imports are ready, so this one imports next to nothing.
func init() { //nolint:gochecknoinits // by main, the heap is half used
	if runtime.GOMAXPROCS(0) > 1 {
		go populate(unsafe.Pointer(new(byte)), startHeap) // the heap grows upwards from its first objects
	}
}

// populate has the kernel provide the pages of the size bytes after start. A failure only saves nothing.
func populate(start unsafe.Pointer, size uintptr) {
	at := uintptr(start) &^ uintptr(syscall.Getpagesize()-1)
	for end, waits := at+size, 0; at < end && waits < maxWaits; {
		length := step - at%step
		if _, _, errno := syscall.RawSyscall(syscall.SYS_MADVISE, at, length, populateWrite); errno == 0 {
			at += length
		} else {
			waits++
			_ = syscall.Nanosleep(&syscall.Timespec{Nsec: waitNanoseconds}, nil)
		}
	}
}
