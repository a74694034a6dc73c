package event

// Receipt is Belay's own verdict on a run. Nothing in it depends on what the model said.
type Receipt struct {
	Outcome   Outcome    `json:"outcome"`
	Contract  Contract   `json:"contract"`
	Checks    []Check    `json:"checks"`
	Artifacts []Artifact `json:"artifacts"`
	Commands  []Command  `json:"commands"`
	Blockers  []Blocker  `json:"blockers"`
	Warnings  []string   `json:"warnings"`
}

// Outcome sums up a run.
type Outcome string

// A run's outcome is the first of these that applies.
const (
	Canceled          Outcome = "canceled"
	TimedOut          Outcome = "timed_out"
	OverBudget        Outcome = "over_budget"
	Blocked           Outcome = "blocked"
	Failed            Outcome = "failed"
	VerifiedSuccess   Outcome = "verified_success"
	SuccessUnverified Outcome = "success_unverified"
)

// Contract says whether the checks and artifacts that the caller asked for hold.
type Contract string

// The states of a contract.
const (
	NotRequired Contract = "not_required"
	Satisfied   Contract = "satisfied"
	Violated    Contract = "violated"
	Unknown     Contract = "unknown" // the run ended before Belay could find out
)

// Check is one run of a --verify command.
type Check struct {
	Command  string `json:"command"`
	Passed   bool   `json:"passed"`
	Exit     int    `json:"exit"`
	Output   string `json:"output"`
	Ms       int64  `json:"ms"`
	TimedOut bool   `json:"timedOut,omitempty"`
}

// Artifact is the state of an --expect-artifact path.
type Artifact struct {
	Path   string `json:"path"`
	Exists bool   `json:"exists"`
	Bytes  int64  `json:"bytes"`
}

// Command is a shell command that the model ran.
type Command struct {
	Command string `json:"command"`
	Exit    *int   `json:"exit" jsonschema:"null for a command that was left running in the background"`
	Ms      int64  `json:"ms"`
}

// Blocker is a refusal that stood in the run's way.
type Blocker struct {
	Source     string `json:"source"`
	Actionable bool   `json:"actionable" jsonschema:"whether the caller can lift it and try again"`
	Remedy     string `json:"remedy"`
	Tool       string `json:"tool"`
	Command    string `json:"command,omitempty"`
	Message    string `json:"message"`
	Blocking   bool   `json:"blocking"`
}
