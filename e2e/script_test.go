package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs testdata/*.txtar. Each starts in $WORK, with $HOME beside it rather than inside.
func TestScripts(t *testing.T) {
	dependOnSource()
	full := hasFullSandbox(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			outside, err := os.MkdirTemp("", "belay-script-")
			if err != nil {
				return err
			}
			env.Defer(func() { os.RemoveAll(outside) })
			home, tmp := filepath.Join(outside, "home"), filepath.Join(outside, "tmp")
			env.Vars = append(append(env.Vars, environment(home, tmp)...), "BELAY_DIR="+filepath.Dir(binary))
			return errors.Join(os.Mkdir(home, 0o700), os.Mkdir(tmp, 0o700))
		},
		Condition: func(name string) (bool, error) {
			if name != "full-sandbox" {
				return false, errors.New("unknown condition")
			}
			return full, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "json": jsonIs},
	})
}

// exits CODE PROGRAM ARGS... is like exec, and requires that exit code.
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARGS...")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// json PATH VALUE... compares parts of the JSON on stdout. A path is dotted, and len is a list's length.
func jsonIs(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args)%2 != 0 {
		ts.Fatalf("usage: json PATH VALUE...")
	}
	var root any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &root))
	for i := 0; i < len(args); i += 2 {
		if got := lookup(root, args[i]); got != args[i+1] {
			ts.Fatalf("%s is %s, want %s", args[i], got, args[i+1])
		}
	}
}

// lookup returns the string at path as it is, and any other value as JSON.
func lookup(value any, path string) string {
	for key := range strings.SplitSeq(path, ".") {
		list, isList := value.([]any)
		object, _ := value.(map[string]any)
		i, err := strconv.Atoi(key)
		found, present := object[key]
		switch {
		case isList && key == "len":
			value = len(list)
		case isList && err == nil && i < len(list):
			value = list[i]
		case present:
			value = found
		default:
			return "(missing)"
		}
	}
	if s, ok := value.(string); ok {
		return s
	}
	data, _ := json.Marshal(value)
	return string(data)
}
