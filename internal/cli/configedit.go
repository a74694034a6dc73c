package cli

import (
	"cmp"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	"github.com/belay/belay/internal/sys/fault"
)

func (o *configOptions) edit([]string) error {
	store, _, err := o.configStore()
	if err != nil {
		return err
	}
	editor := cmp.Or(strings.TrimSpace(o.getenv("VISUAL")), strings.TrimSpace(o.getenv("EDITOR")))
	if editor == "" && !isTerminal(o.Stdin) {
		return fault.New("no_editor", "there is no terminal to edit in; set EDITOR, or use `belay config set`")
	}
	backup, err := store.Backup()
	if err != nil {
		return err
	}
	cmd := editorCommand(editor, store.File)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = o.Stdin, o.Stdout, o.Stderr, o.Environ
	if err := cmd.Run(); err != nil {
		return fault.New("editor_failed", "the editor failed (%w); check VISUAL or EDITOR. The file's backup is %s", err, backup)
	}
	warnings, err := store.Check()
	if err != nil {
		return fmt.Errorf("%w\nYour edit is kept. Run `belay config edit` again, or go back to %s", err, backup)
	}
	o.warn(warnings...)
	fmt.Fprintf(o.Stdout, "%s is valid. Its backup is %s.\n", store.File, backup)
	return nil
}

// editorCommand opens path in editor, which may have arguments, as in "code --wait".
func editorCommand(editor, path string) *exec.Cmd {
	if runtime.GOOS != "windows" {
		return exec.Command("/bin/sh", "-c", cmp.Or(editor, "vi")+` "$1"`, "sh", path)
	}
	program, args, _ := strings.Cut(cmp.Or(editor, "notepad"), " ")
	if quoted, ok := strings.CutPrefix(editor, `"`); ok {
		program, args, _ = strings.Cut(quoted, `"`)
	}
	return exec.Command(program, append(strings.Fields(args), path)...)
}
