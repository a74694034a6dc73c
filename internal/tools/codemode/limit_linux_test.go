package codemode

import "testing"

// A buffer that is never touched is made between two samples, so only the kernel can refuse it.
func TestOneHugeAllocationIsRefused(t *testing.T) {
	got, _ := run(t, patient(), `new ArrayBuffer(8 * 2 ** 30); return "allocated"`)
	if want := "The script failed: it took more than 256 MiB of memory"; got.Text != want {
		t.Errorf("got %q", got.Text)
	}
}
