package sandbox

import (
	"errors"
	"io/fs"
)

// Windows has no back end, so no session calls these.

func owned(fs.FileInfo) bool                   { return false }
func userMayWrite(string) bool                 { return false }
func moveAside(string, string) (string, error) { return "", errors.ErrUnsupported }
