package event

// The values of [Team.Subtype].
const (
	TeamQueued   = "queued"
	TeamStart    = "start"
	TeamProgress = "progress"
	TeamMessage  = "message"
	TeamEnd      = "end"
)

// Team says where one of the run's children stands. Each replaces the one before for the same job.
type Team struct {
	Header
	Subtype      string  `json:"subtype" jsonschema:"queued, start, progress, message (to a sibling) or end"`
	JobID        string  `json:"jobId" jsonschema:"belay job attach shows all of its events"`
	ChildSession string  `json:"childSessionId"`
	Name         string  `json:"name"`
	Role         string  `json:"role"`
	Model        string  `json:"model"`
	Turns        int     `json:"turns"`
	Activity     string  `json:"activity,omitempty" jsonschema:"its latest call, in one line, or at the end what went wrong"`
	Usage        Usage   `json:"usage" jsonschema:"so far; the run's result includes it"`
	Cost         Cost    `json:"cost" jsonschema:"so far; the run's result includes it"`
	Outcome      Outcome `json:"outcome,omitempty" jsonschema:"that of its own receipt, at the end"`
}

// FastReview reports one look that the fast tier took at the run.
type FastReview struct {
	Header
	Turn    int    `json:"turn" jsonschema:"the last that it saw"`
	Subtype string `json:"subtype" jsonschema:"ok, note, failed, or disabled after repeated failures"`
	Model   string `json:"model"`
	Text    string `json:"text,omitempty" jsonschema:"the note for the model, or what failed"`
	Cost    Cost   `json:"cost" jsonschema:"the run's result includes it"`
}

func (*Team) kind() string       { return "team" }
func (*FastReview) kind() string { return "fast_review" }
