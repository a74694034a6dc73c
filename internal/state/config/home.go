package config

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/belay/belay/internal/sys/fault"
)

// The variables that count only in the real environment.
const (
	envHome        = "BELAY_HOME"
	envConfig      = "BELAY_CONFIG"
	envInsecureTLS = "BELAY_INSECURE_TLS"
)

// Home returns the absolute path of the folder that holds all of Belay's state: BELAY_HOME, or else
// .belay in the user's home. It does not create it.
func Home(getenv func(string) string) (string, error) {
	if dir := getenv(envHome); dir != "" {
		return absolute(dir, getenv)
	}
	if user := userHome(getenv); user != "" {
		return absolute(filepath.Join(user, ".belay"), getenv)
	}
	return "", fault.New("no_home", "there is no home folder for Belay's files; set HOME or %s", envHome)
}

func userHome(getenv func(string) string) string {
	if runtime.GOOS == "windows" {
		return getenv("USERPROFILE")
	}
	return getenv("HOME")
}

func absolute(path string, getenv func(string) string) (string, error) {
	abs, err := filepath.Abs(expandTilde(path, getenv))
	if err != nil {
		return "", invalid("cannot tell where %s is: %w; give an absolute path", path, err)
	}
	return abs, nil
}

// expandTilde does what a shell would have done, for a path that did not pass through one.
func expandTilde(path string, getenv func(string) string) string {
	rest, ok := strings.CutPrefix(path, "~")
	if user := userHome(getenv); ok && user != "" && (rest == "" || os.IsPathSeparator(rest[0])) {
		return filepath.Join(user, rest)
	}
	return path
}
