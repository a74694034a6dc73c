package cli

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func TestANearMissIsNoPrompt(t *testing.T) {
	for line, want := range map[string]string{
		"jbo list": "job list", "jobs list": "job list", "sesion show a": "sessions show", "doctr": "doctor", "log": "logs", "versionn": "version",
		"fix it": "", "add a test": "", "fun facts please": "", "edit a.go": "", "hi": "", "gates": "", "debug this": "",
	} {
		if got := meant(Commands(), strings.Fields(line)); got != want {
			t.Errorf("%q is taken for %q, want %q", line, got, want)
		}
	}
}

func TestHelpGroupsEveryCommandAndHidesTheGate(t *testing.T) {
	var out bytes.Buffer
	Main([]string{"--help"}, System{Stdout: &out, Stderr: &out})
	if help := out.String(); !strings.Contains(help, "Work:\n  diff") || strings.Contains(help, "Additional Commands") || strings.Contains(help, "  gate ") {
		t.Error(help)
	}
}

func TestASilentPipeIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer w.Close()
		var stderr bytes.Buffer
		if attached, err := (System{Stdin: r, Stderr: &stderr}).attachStdin(); attached != "" || err != nil || !strings.Contains(stderr.String(), "silent for 10s") {
			t.Errorf("got %q, %v and the warning %q", attached, err, &stderr)
		}
	})
}

func TestAFolderThatIsCutInTheListOfSessionsSaysSo(t *testing.T) {
	for path, want := range map[string]string{
		"/home/ada/project": "/home/ada/project",
		"/home/ada/.belay/projects/7b666e6efe30eacb/worktrees/job-43b79135cc": "…666e6efe30eacb/worktrees/job-43b79135cc",
	} {
		if got := endOfPath(path); got != want {
			t.Errorf("%s is listed as %q, want %q", path, got, want)
		}
	}
}
