package run

import (
	"os"
	"reflect"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/tool"
)

const (
	planOn = "Plan mode is on: tools that write or run commands will refuse. Investigate with the " +
		"read-only tools, then answer with a concrete plan in Markdown."
	planOff = "Plan mode is off: you may now change files and run commands."
)

// begin announces the run and journals whatever differs from the session's last one.
func (r *run) begin() error {
	r.emit(&event.System{
		Subtype: "init", SchemaVersion: event.SchemaVersion, CLI: r.Version, Cwd: r.Cwd, StartedAt: r.started.UnixMilli(),
		Model: r.Model.Model, PermissionMode: string(r.Policy.Mode), Tools: tool.Names(r.Tools), Resumed: r.Session.Resumed,
		Workspace: r.Workspace, Profile: string(r.Policy.Profile()), Sandbox: r.Shell.Status(),
	})
	for _, warning := range r.Warnings {
		r.warn("setup", "%s", warning)
	}
	r.evidence.Required = len(r.Contract.Checks)+len(r.Contract.Artifacts) > 0
	r.evidence.Sandbox, r.evidence.Forgiving = r.Shell.Status(), r.Denials.ReportIfVerified

	records := []session.Record{{Start: &session.Start{
		Time: r.started.UTC(), PID: os.Getpid(), Cwd: r.Cwd, Mode: string(r.Policy.Mode), Model: r.Model.Model,
	}}}
	if prefix := r.prefix(); !reflect.DeepEqual(prefix, r.Session.Prefix) {
		records = append(records, session.Record{Prefix: &prefix})
	}
	notes := r.standingNotes()
	if policy.Mode(r.Session.Last.Mode) == policy.Plan && r.Policy.Mode != policy.Plan {
		notes = append(notes, planOff)
	}
	for _, note := range notes {
		records = append(records, session.Record{Input: &session.Input{Source: event.SourceBelay, Text: note}})
	}
	for _, record := range records {
		if err := r.Session.Append(record); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) prefix() session.Prefix {
	p := session.Prefix{System: r.System, Appended: r.Appended, Tools: make([]llm.Tool, len(r.Tools))}
	for i, t := range r.Tools {
		p.Tools[i] = t.Tool
	}
	return p
}

// standingNotes are what the model must know for the whole run. They are messages rather than part
// of the system prompt, so that they can differ between runs without breaking the provider's cache.
func (r *run) standingNotes() []string {
	var notes []string
	if r.Policy.Mode == policy.Plan {
		notes = append(notes, planOn)
	}
	if r.Contract.Schema != nil {
		notes = append(notes, r.Contract.Schema.Instruction())
	}
	return notes
}
