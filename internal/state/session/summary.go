package session

import (
	"time"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/sys/text"
)

// Summary describes a session for a list.
type Summary struct {
	Entry
	Cwd     string      `json:"cwd"`
	Created time.Time   `json:"created"`
	Parent  string      `json:"parent,omitempty"`
	Title   string      `json:"title"` // the start of the first prompt
	Model   event.Model `json:"model"` // of the last run
	Agent   string      `json:"agent"` // likewise
	Turns   int         `json:"turns"`
	// Outcome is that of the last run, and is empty if that run is going on or was killed.
	Outcome event.Outcome `json:"outcome"`
	Saved   bool          `json:"saved"`
}

// Summarize reads the whole journal.
func (e Entry) Summarize() (Summary, error) {
	s := Summary{Entry: e}
	err := Read(e.Path, func(r Record) {
		switch {
		case r.Header != nil:
			s.Cwd, s.Created, s.Parent = r.Header.Cwd, r.Header.Created, r.Header.Parent
		case r.Start != nil:
			s.Model, s.Agent, s.Outcome = r.Start.Model, r.Start.Agent, ""
		case r.Input != nil && r.Input.FromCaller() && s.Title == "":
			s.Title = text.Line(r.Input.Text, 80)
		case r.Reply != nil:
			s.Turns++
		case r.End != nil:
			s.Outcome = r.End.Receipt.Outcome
		case r.Saved != nil:
			s.Saved = *r.Saved
		}
	})
	return s, err
}
