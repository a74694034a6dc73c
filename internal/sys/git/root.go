// Package git answers questions about the user's repositories.
package git

import (
	"os"
	"path/filepath"
)

// Root returns the top of the checkout that holds the absolute path dir. Outside a checkout it
// returns dir and false. It starts no process.
func Root(dir string) (string, bool) {
	for at := dir; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at, true
		}
		if at == filepath.Dir(at) {
			return dir, false
		}
	}
}
