package policy

// Mode is the value of --permission-mode.
type Mode string

// The modes. Strict decides as Auto does; it differs in which tools the model is shown.
const (
	Auto   Mode = "auto"
	Plan   Mode = "plan"
	Strict Mode = "strict"
)

// Policy is the limits of a run.
type Policy struct {
	Mode Mode
}

// Decide judges an action.
func (p *Policy) Decide(a Action) Decision {
	if p.Mode == Plan && !a.ReadOnly() {
		return Decision{
			Verdict: Deny, Source: SourceMode, Rule: "plan",
			Reason: "plan mode is read-only",
			Remedy: "explore with read_file, list_dir, glob and grep, then answer with your plan",
		}
	}
	return Decision{Verdict: Allow}
}
