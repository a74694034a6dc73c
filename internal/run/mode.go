package run

import (
	"fmt"
	"sync/atomic"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/state/session"
)

// Switch is a person's hold on plan mode. The executor looks at it before each call.
type Switch struct {
	Plan  atomic.Bool
	Shell atomic.Bool // as [Config.PlanShell]
}

// followSwitch brings the run into the mode that the person wants, and reports whether that is plan.
func (r *run) followSwitch() bool {
	if r.Switch != nil && r.Switch.Plan.Load() != r.planning {
		if r.planning = !r.planning; r.attended() {
			r.emit(&event.Mode{Plan: r.planning})
		}
	}
	return r.planning
}

func (r *run) mode() policy.Mode {
	if r.planning {
		return policy.Plan
	}
	return r.Policy.Mode
}

// limits returns the policy in the run's mode.
func (r *run) limits() *policy.Policy {
	if r.mode() == policy.Plan {
		return r.Policy.InPlan(r.planShell())
	}
	return r.Policy
}

// checkLease refuses what could change the checkout while a child holds it, and reports whether one
// does. The run asked for that itself, so it is no blocker.
func (r *run) checkLease(action policy.Action) (leased bool, err error) {
	if r.Crew.Leased == nil || action.ReadOnly() {
		return false, nil
	}
	why := r.Crew.Leased()
	if why == nil {
		return false, nil
	}
	reader, _, err := r.Policy.Narrow(policy.Request{Profile: policy.ResearchReadonly})
	if err != nil || len(action.Writes) > 0 || action.MCP != "" || action.Command != "" && reader.Decide(action).Verdict != policy.Allow {
		return true, fmt.Errorf("%s was refused: %w", action.Tool, why)
	}
	return true, nil
}

func (r *run) planShell() bool {
	wanted := r.PlanShell
	if r.Switch != nil {
		wanted = r.Switch.Shell.Load()
	}
	return wanted && r.Shell.CanReadOnly()
}

const planOff = "Plan mode is off: you may now change files and run commands."

func (r *run) planNote() string {
	refused, next := "tools that write or run commands will refuse", "answer with a concrete plan in Markdown"
	if r.planShell() {
		refused = "tools that write will refuse, and commands can change nothing"
	}
	if r.attended() {
		next = "settle any open choice with ask_user, and propose the work with submit_plan"
	} else if r.Child {
		next = "answer with what you found, and what you could not do"
	}
	return "Plan mode is on: " + refused + ". Investigate with the read-only tools, then " + next + "."
}

// tellMode lets the model know of a change of mode since its last turn.
func (r *run) tellMode() error {
	note := planOff
	if r.followSwitch() {
		note = r.planNote()
	}
	mode := string(r.mode())
	if mode == r.Session.Last.Mode {
		return nil
	}
	if err := r.note(note); err != nil {
		return err
	}
	return r.Session.Append(session.Record{Mode: mode})
}

// adopt goes on in build mode, and holds the work to the plan's checks.
func (r *run) adopt(plan *session.Plan) {
	r.Switch.Plan.Store(false)
	r.require(plan.Checks...)
}
