package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/sys/text"
)

const (
	lineWidth = 400
	maxListed = 50 // of the changed files, in a digest
)

// entry formats one line of a readable stream. Nothing that a model wrote can start another.
func entry(label, format string, args ...any) string {
	return fmt.Sprintf("%-9s %s\n", label, text.Line(fmt.Sprintf(format, args...), lineWidth))
}

// describe returns an event's line in the [Normalized] stream, if it has one.
func describe(e event.Event) string {
	switch e := e.(type) {
	case *event.System:
		return entry("start", "%s, profile %s, sandbox %s, in %s", e.Model.ID, e.Profile, e.Sandbox.Backend, e.Cwd)
	case *event.User:
		return entry("input", "(%s) %s", e.Source, e.Text)
	case *event.Assistant:
		if strings.TrimSpace(e.Text) != "" {
			return entry("model", "%s", e.Text)
		}
	case *event.ToolCall:
		return entry("call", "%s %s", e.Name, cmp.Or(arguments(e).Command, string(e.Input)))
	case *event.ToolResult:
		if e.IsError {
			return entry("failed", "%s: %s", e.Name, text.Tail(e.Output, lineWidth/2))
		}
		return entry("ok", "%s: %s", e.Name, text.Line(e.Output, lineWidth/2))
	case *event.Team:
		if e.Subtype == event.TeamStart || e.Subtype == event.TeamEnd {
			return entry("agent", "%s (%s): %s", e.Name, e.JobID, cmp.Or(string(e.Outcome), "started"))
		}
	case *event.Retry:
		return entry("retry", "%d of %d: %s", e.Attempt, e.MaxRetries, e.Message)
	case *event.CheckResult:
		return entry("check", "%s: %s", verdict(e.Check), e.Command)
	case *event.Denial:
		return entry("denied", "by %s: %s; %s", e.Source, e.Message, e.Remedy)
	case *event.Warning:
		return entry("warning", "%s", e.Message)
	case *event.Error:
		return entry("error", "%s: %s", e.Code, e.Message)
	case *event.Result:
		return entry("outcome", "%s", e.Receipt.Outcome)
	}
	return ""
}

func verdict(c event.Check) string {
	if c.Passed {
		return "passed"
	}
	return fmt.Sprintf("failed with exit %d", c.Exit)
}

type callArguments struct{ Command, Path string }

func arguments(call *event.ToolCall) (args callArguments) {
	_ = json.Unmarshal(call.Input, &args) // an argument of another type is left out
	return args
}

// digest turns events into the [Digest] stream.
type digest struct {
	calls   map[string]callArguments // that have no result yet, by id
	refused []string                 // the commands that the policy kept from running, until their results come
}

func (d *digest) add(e event.Event) string {
	switch e := e.(type) {
	case *event.ToolCall:
		if d.calls == nil {
			d.calls = map[string]callArguments{}
		}
		d.calls[e.ID] = arguments(e)
	case *event.Denial:
		if e.Source != "sandbox" && e.Source != "proxy" {
			d.refused = append(d.refused, text.Line(e.Command, lineWidth))
		}
		return describe(e)
	case *event.ToolResult:
		defer delete(d.calls, e.ID)
		return d.result(e, d.calls[e.ID])
	case *event.CheckResult:
		return describe(e)
	case *event.Result:
		var lines []string
		changes := e.Receipt.Changes
		for _, c := range changes[:min(len(changes), maxListed)] {
			lines = append(lines, entry(c.Status, "%s (+%d -%d)", c.Path, c.Added, c.Removed))
		}
		if len(changes) > maxListed {
			lines = append(lines, entry("changed", "%s", text.Count(len(changes)-maxListed, "more file")))
		}
		return strings.Join(lines, "") + describe(e)
	}
	return ""
}

func (d *digest) result(e *event.ToolResult, args callArguments) string {
	switch i := slices.Index(d.refused, text.Line(args.Command, lineWidth)); {
	case args.Command != "" && i >= 0:
		d.refused = slices.Delete(d.refused, i, i+1)
		return entry("command", "denied: %s", args.Command)
	case args.Command != "" && e.IsError:
		return entry("command", "allowed, failed: %s", args.Command)
	case args.Command != "":
		return entry("command", "allowed: %s", args.Command)
	case !e.IsError && slices.Contains([]string{"write_file", "edit_file", "apply_patch"}, e.Name):
		return entry("wrote", "%s", cmp.Or(args.Path, e.Output))
	}
	return ""
}
