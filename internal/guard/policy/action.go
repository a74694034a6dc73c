// Package policy decides what a tool call may do. It is pure: it asks nobody, and sees the disk only
// through the two functions of its [Spec].
package policy

// Action is what a tool call is about to do. Paths are absolute, with symbolic links resolved.
// Its JSON form is stored in the history of denials.
type Action struct {
	Tool    string   `json:"tool"`
	Risk    Risk     `json:"risk"`
	Reads   []string `json:"reads,omitempty"`   // files, or folders that are listed or searched
	Writes  []string `json:"writes,omitempty"`  // files that are created, changed or removed
	Command string   `json:"command,omitempty"` // a shell script
	Host    string   `json:"host,omitempty"`    // the HOST[:PORT] that the tool itself connects to
	MCP     string   `json:"mcp,omitempty"`     // SERVER/TOOL, for a tool of an MCP server
}

// Risk is a tool's own account of how much harm it can do.
type Risk int

// The zero Risk is Gated, so a tool that does not say is not trusted.
const (
	Gated     Risk = iota // may change something outside the session
	Safe                  // changes nothing outside the session
	Dangerous             // needs a person every time
)

// ReadOnly reports whether the action can run beside others, and be forgotten in a crash.
func (a Action) ReadOnly() bool {
	return a.Risk == Safe && len(a.Writes) == 0 && a.Command == ""
}
