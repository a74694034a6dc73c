package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay/belay/internal/app/limits"
	"github.com/belay/belay/internal/app/models"
	"github.com/belay/belay/internal/app/packs"
	"github.com/belay/belay/internal/app/project"
	"github.com/belay/belay/internal/app/toolset"
	"github.com/belay/belay/internal/app/workers"
	"github.com/belay/belay/internal/define"
	"github.com/belay/belay/internal/define/agent"
	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/feature/answer"
	"github.com/belay/belay/internal/feature/planmode"
	"github.com/belay/belay/internal/feature/surroundings"
	"github.com/belay/belay/internal/guard/approval"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/guard/sandbox"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/run"
	"github.com/belay/belay/internal/spec"
	"github.com/belay/belay/internal/state/session"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/safefile"
	"github.com/belay/belay/internal/tool"
	"github.com/belay/belay/internal/tools/mcp"
	"github.com/belay/belay/internal/tools/plan"
	"github.com/belay/belay/internal/work/job"
	"github.com/belay/belay/internal/work/worker"
)

// Options is a spec, with the parts of its front that are not data.
type Options struct {
	spec.Local

	Client   llm.Provider      // plays the script provider's part instead of a file
	Approver approval.Approver // nil if there is nobody to ask
	// Person and Switch are both set if a person attends the session.
	Person plan.Person
	Switch *planmode.Switch
	// OnServer, if set, has the model's servers put on this machine's loopback, and is told of each on any goroutine.
	OnServer func(sandbox.Server)

	// Pool, if set, has MCP servers that outlive the session.
	Pool *mcp.Pool
	// Servers are an editor's, which count as those of the spec's MCP files do.
	Servers []mcp.Server

	// scratch holds the model's temporary files for as long as the session is open.
	scratch *sandbox.Scratch
	// survey, if set, has been looking at the project since the session began to open.
	survey *surroundings.Survey
}

// Resolved is a spec that has been checked and narrowed: who does the work, and within what limits.
type Resolved struct {
	Options
	Tools *toolset.Set // with the agent
	Model run.Model
	// WorkerChoice is nil if the work is Belay's own.
	WorkerChoice *workers.Choice
	Guard        *limits.Guard
	Warnings     []string

	// standing says that the checks were not given for this run, and byDefault that they are the verify setting's.
	standing, byDefault bool

	schema *answer.Schema
	// cli is the program that WorkerChoice names, not yet started. It may do what cliTools would.
	cli      *worker.CLI
	cliTools []tool.Tool

	child *child // nil unless the run works for a lead
	// leadsPolicy is a child's policy as its leads' limits alone would leave it.
	leadsPolicy *policy.Policy
}

// Resolve refuses all that can be known to fail before a run starts. It holds no session, starts no server or
// worker, and sends nothing, so a dry run stops here.
func Resolve(o Options) (*Resolved, error) {
	choice := o.Session
	choice.Cwd, choice.NoSave = o.Cwd, true
	s, err := project.Sessions(o.Settings.Home).Open(choice)
	if err != nil {
		return nil, err
	}
	return resolve(o, nil, &s.State)
}

// CheckModel says why a new session could have no model or worker, as when there is no key.
func CheckModel(o Options) error {
	_, err := resolveAgent(o, nil, &session.State{}, (*Resolved).chooseModel)
	return err
}

// resolve is [Resolve] for a session whose state is at hand.
func resolve(o Options, c *child, s *session.State) (*Resolved, error) {
	return resolveAgent(o, c, s, (*Resolved).chooseModel, (*Resolved).limit)
}

// resolveAgent settles the spec and its agent, and then takes as many further steps as its caller needs.
func resolveAgent(o Options, c *child, s *session.State, steps ...func(*Resolved, *session.State) error) (*Resolved, error) {
	r := &Resolved{Options: o, child: c, standing: !o.Verifiable()}
	r.LiftLimits = r.LiftLimits || c != nil // a child has the limits that its lead has now
	earlier := inherited(s)
	r.FollowUp(earlier)
	if checks := r.DefaultChecks(); checks != nil && c == nil {
		r.Checks, r.byDefault = checks, true
	}
	err := r.Check()
	if err == nil {
		err = r.chooseAgent(s.Last.Agent)
	}
	if err == nil {
		r.Tools.Inherited = slices.Concat(earlier.AllowTools, earlier.DenyTools)
		if r.byDefault && r.Tools.Agent.ReadsOnly() {
			r.Checks, r.byDefault = nil, false
		}
	}
	if err == nil && o.Schema != "" {
		r.schema, err = answer.ParseSchema("the schema", o.Schema)
		err = fault.Or("invalid_schema", err)
	}
	for i := 0; err == nil && i < len(steps); i++ {
		err = steps[i](r, s)
	}
	return r, err
}

// inherited returns what a session's earlier runs leave to the next. The addition to the system prompt is part of
// the session's prefix, and so is not stored a second time.
func inherited(s *session.State) (earlier spec.Spec) {
	_ = json.Unmarshal(s.Spec, &earlier) // most sessions have none
	earlier.Appended = s.Prefix.Appended
	return earlier
}

// chooseAgent takes the agent that the settings name, or else that of the session's last run.
func (r *Resolved) chooseAgent(last string) (err error) {
	if r.Assistant {
		r.placeAssistant()
	}
	id := cmp.Or(r.Settings.Agent, last)
	if id == agent.DefaultID {
		id = ""
	}
	library, set := define.Library{Settings: r.Settings}, &toolset.Set{}
	if set.Agent, err = library.Agent(id); err != nil {
		return err
	}
	if set.Kit, err = library.Equip(set.Agent, r.Skills...); err != nil {
		return err
	}
	if r.child == nil { // a child's model is settled already, by child.choose
		if r.Settings, err = r.Settings.WithHints(set.Agent.Hints()); err != nil {
			return err
		}
	}
	if set.Packs, err = packs.Read(r.Local, set.Agent); set.Packs.Rootless {
		set.Rootless = set.Agent.ID
	}
	set.Local, r.Tools, r.Warnings = r.Local, set, slices.Concat(set.Kit.Warnings, set.Packs.Warnings)
	r.child.limitTools(set)
	return err
}

// placeAssistant gives a daemon's agent its profile and, if it was started where none may work, such as
// in the person's home, a folder of its own.
func (r *Resolved) placeAssistant() {
	settings := *r.Settings
	settings.Profile = cmp.Or(settings.Profile, string(policy.Assistant))
	r.Settings = &settings
	if p := project.Of(r.Local); safefile.Holds(p.Workspace, p.Home) {
		r.Cwd = filepath.Join(p.Home, "workspace")
	}
}

func (r *Resolved) chooseModel(s *session.State) (err error) {
	switch a := r.Tools.Agent; {
	case r.InJob:
		if r.WorkerChoice, err = workers.Choose(r.Local, a, s.Last.Model, r.child != nil); err != nil {
			return err
		}
	case a.Worker != "" && a.Worker != workers.Native:
		r.warn(fmt.Sprintf("the agent %s names the worker %s, which only does jobs; Belay's own model runs here", a.ID, a.Worker))
	}
	if r.WorkerChoice != nil {
		r.Model = r.WorkerChoice.AsModel()
	} else if r.Model, err = models.Connect(r.Local, r.Client, s.Last.Model); err != nil {
		return err
	}
	r.Tools.Model, r.Tools.Wire = r.Model.Model, models.SchemaWire(r.Model)
	if unpriced := models.Unpriced(r.Model); r.MaxCost > 0 && unpriced != "" {
		return fault.New("cost_unknown", `--max-cost cannot be enforced, because %s has no known price; add it to "prices" in the file that `+
			"`belay config path` names, or limit the run with --max-turns", unpriced)
	}
	return nil
}

// limit builds the policy, and narrows it for each lead above the run and then for the run itself.
func (r *Resolved) limit(s *session.State) (err error) {
	set := r.Tools
	_, hookDirs := r.userHooks()
	reach := limits.Reach{
		Dir: set.Packs.ShellDir, Roots: set.Packs.Roots, ToolHosts: set.Hosts(), Profile: policy.Profile(set.Agent.Profile),
		Readable: slices.Concat(set.Kit.Skills.Dirs(), hookDirs, []string{project.Spill(r.Settings.Home, s.ID).Dir()}),
	}
	if r.WorkerChoice != nil {
		reach.Holds = r.WorkerChoice.Traits().Hold.Sandbox
	}
	if r.Guard, err = limits.New(r.Local, reach); err != nil {
		return err
	}
	g, warnings := r.Guard, r.Guard.Warnings
	for _, lead := range r.child.leadLimits() {
		if err := g.Narrow(lead, reach.Readable); err != nil {
			return err
		}
	}
	r.leadsPolicy, g.Warnings = g.Policy, warnings // a lead's warnings are in its own receipt
	if err := cmp.Or(g.Admit(r.Settings, r.Approver != nil), g.Narrow(r.level(), reach.Readable)); err != nil {
		return err
	}
	if r.warn(g.Warnings...); r.WorkerChoice != nil {
		return r.confineWorker()
	}
	return nil
}

func (r *Resolved) level() limits.Level {
	return limits.Level{Spec: r.Spec, Agent: r.Tools.Agent, Roots: r.Tools.Packs.Roots, Checkout: r.Guard.Workspace}
}

func (r *Resolved) confineWorker() (err error) {
	r.Tools.ForWorker = true
	if r.cliTools, err = r.Tools.Tools(context.Background(), toolset.Live{}); err != nil {
		return err
	}
	if r.cli, err = r.WorkerChoice.Within(r.Local, r.Guard, tool.Names(r.cliTools)); err != nil {
		return err
	}
	r.warn(r.Tools.Warnings...)
	if terms := r.cli.Terms(); !terms.Gated {
		r.warn(terms.Name + " enforces " + terms.Enforces)
	}
	return nil
}

func (r *Resolved) warn(warnings ...string) { r.Warnings = append(r.Warnings, warnings...) }

// Order returns the start of an order for a job that is this run.
func (r *Resolved) Order(prompt string) job.Order {
	settings := r.Settings.Jobs
	o := job.Order{
		Prompt: prompt, MaxRunning: settings.MaxRunning, MaxLogBytes: settings.MaxLogBytes, Retention: time.Duration(settings.RetentionDays) * 24 * time.Hour,
		Job: job.Job{Cwd: r.Cwd, Session: r.Session.ID, ModelID: r.Model.ID, SessionMode: job.Oneshot, Contract: event.NotRequired},
	}
	if r.Guard != nil {
		o.Job.Profile = string(r.Guard.Profile)
	}
	if r.WorkerChoice != nil {
		o.Job.Worker = r.WorkerChoice.Name
	}
	return o
}

// ToolInfo describes one of Belay's own tools.
type ToolInfo struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Off says how to make it available, if it is not.
	Off string `json:"off,omitempty"`
}

// Tools lists Belay's own tools, as the settings leave them for the default agent.
func Tools(o Options) (tools []ToolInfo, err error) {
	r, err := resolveAgent(o, nil, &session.State{})
	if err != nil {
		return nil, err
	}
	for t, off := range r.Tools.Builtin {
		tools = append(tools, ToolInfo{t.Name, t.Description, off})
	}
	return tools, nil
}
