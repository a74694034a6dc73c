//go:build !linux

package safefile

import "os"

func open(path string) (*os.File, error)       { return openStepwise(path) }
func openFolder(path string) (*os.File, error) { return openFolderStepwise(path) }

// copyXattrs does nothing: extended attributes are carried over on Linux only.
func copyXattrs(_, _ *os.File) error { return nil }

// hasNoLink cannot tell here without looking at each step.
func hasNoLink(string) bool { return false }
