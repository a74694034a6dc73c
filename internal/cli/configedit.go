package cli

import (
	"fmt"

	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/proc"
)

func (o *configOptions) edit([]string) error {
	store, _, err := o.configStore()
	if err != nil {
		return err
	}
	if proc.Editor(o.Environ) == "" && !isTerminal(o.Stdin) {
		return fault.New("no_editor", "there is no terminal to edit in; set EDITOR, or use `belay config set`")
	}
	backup, err := store.Backup()
	if err != nil {
		return err
	}
	cmd := proc.Edit(o.Environ, store.File)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = o.Stdin, o.Stdout, o.Stderr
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
