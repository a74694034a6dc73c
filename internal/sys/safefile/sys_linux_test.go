package safefile

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestWriteKeepsExtendedAttributes(t *testing.T) {
	path := sample(t) + "/a/b/f"
	if err := unix.Setxattr(path, "user.origin", []byte("here"), 0); err != nil {
		t.Skip("this file system has no extended attributes:", err)
	}
	must(t, Write(path, []byte("new")))
	value := make([]byte, 4)
	if _, err := unix.Getxattr(path, "user.origin", value); string(value) != "here" {
		t.Errorf("the attribute is %q (%v)", value, err)
	}
}
