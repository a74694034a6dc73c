package policy

import (
	"slices"

	"github.com/belay/belay/internal/guard/policy/program"
	"github.com/belay/belay/internal/guard/shellparse"
)

// OnlyInspects reports whether, as far as its words show, a script does nothing but read and print.
// It is for making sense of output, and is no ground for allowing anything.
func OnlyInspects(src string) bool {
	env := &shellparse.Env{Dir: "/"}
	script, err := shellparse.Parse(src, env)
	writes := func(f program.File) bool { return f.Access != program.Read && !isDevice(f.Text) }
	return err == nil && script.Unmodelled == "" && !slices.ContainsFunc(analyze(&script, env), func(c command) bool {
		return !c.Inspects || c.Caveat != "" && c.Caveat != program.ComputedArgument || len(c.Hosts) > 0 || slices.ContainsFunc(c.Files, writes)
	})
}
