package app

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/run"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/tool"
	"github.com/belay/belay/internal/tools/fs"
	"github.com/belay/belay/internal/tools/shell"
	"github.com/belay/belay/internal/tools/todo"
)

// builtinTools lists every tool, in the order in which the model sees them.
func builtinTools(cfg run.Config) []tool.Tool {
	return slices.Concat(
		fs.Tools(cfg.Cwd),
		shell.Tools(cfg.Processes, cfg.Spill),
		[]tool.Tool{todo.Tool(), fs.ApplyPatch(cfg.Cwd)},
	)
}

// ToolNames lists the names that --allow-tool and --deny-tool accept.
func ToolNames() []string { return tool.Names(builtinTools(run.Config{})) }

func checkToolNames(names []string) error {
	for _, name := range names {
		if known := ToolNames(); !slices.Contains(known, name) {
			return fault.New("unknown_tool", "there is no tool %q; the tools are %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

func selectTools(o Options, cfg run.Config) []tool.Tool {
	selection := tool.Selection{Strict: o.Mode == policy.Strict, Allow: o.AllowTools, Deny: o.DenyTools}
	if !trainedOnPatches(cfg.Model) && !slices.Contains(o.AllowTools, "apply_patch") {
		selection.Deny = append(slices.Clone(o.DenyTools), "apply_patch")
	}
	return selection.Apply(builtinTools(cfg))
}

// trainedOnPatches recognises OpenAI's models, whoever serves them.
func trainedOnPatches(m run.Model) bool {
	name := path.Base(m.ID)
	return m.Provider == "openai" || strings.HasPrefix(m.ID, "openai/") || strings.HasPrefix(name, "gpt-") || strings.Contains(name, "codex")
}
