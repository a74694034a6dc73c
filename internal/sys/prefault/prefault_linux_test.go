package prefault

import (
	"bytes"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestPagesAreProvidedUnchangedUpToOneThatIsNotMapped(t *testing.T) {
	page := syscall.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 8*step, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if unix.Madvise(memory[:page], unix.MADV_POPULATE_WRITE) != nil {
		t.Skip("this kernel cannot do it")
	}
	mapped := memory[:4*step]
	copy(mapped, "kept")
	if err := unix.Mprotect(memory[len(mapped):], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}

	populate(unsafe.Pointer(&memory[1]), uintptr(len(memory)))

	resident := make([]byte, len(mapped)/page)
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), uintptr(len(mapped)), uintptr(unsafe.Pointer(&resident[0])))
	if errno != 0 || bytes.Contains(resident, []byte{0}) || string(bytes.Trim(mapped, "\x00")) != "kept" {
		t.Errorf("resident pages: %v (%v); content: %q", resident, errno, bytes.Trim(mapped, "\x00"))
	}
}
