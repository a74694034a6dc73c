package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Belay is asked once whether this machine has the full sandbox.
var fullSandbox struct {
	once  sync.Once
	found bool
}

func hasFullSandbox(t *testing.T) bool {
	fullSandbox.once.Do(func() {
		cmd := exec.CommandContext(t.Context(), binary, "exec", "--output-format", "json", "--script", "talk.json", "go")
		cmd.Dir, cmd.Env = t.TempDir(), environment(t.TempDir(), t.TempDir())
		err := os.WriteFile(filepath.Join(cmd.Dir, "talk.json"), []byte(`[{"text": "Done."}]`), 0o600)
		out, runErr := cmd.Output()
		var result any
		if err := errors.Join(err, runErr, json.Unmarshal(out, &result)); err != nil {
			t.Errorf("%v: %s", err, out)
		}
		fullSandbox.found = lookup(result, "receipt.sandbox.backend") == "namespaces"
	})
	return fullSandbox.found
}

// needFullSandbox skips a test that would be upset by a weaker one, with which Belay gives a warning, runs the checks
// before the work too, and puts protected files back where it cannot refuse the write.
func needFullSandbox(t *testing.T) {
	t.Helper()
	if !hasFullSandbox(t) {
		t.Skip("this needs the full sandbox; `belay doctor` says how to get it")
	}
}
