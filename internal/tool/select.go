package tool

import "slices"

// Names returns the names of tools, in order.
func Names(tools []Tool) []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return names
}

// Selection says which tools the model is shown.
type Selection struct {
	// Strict starts from no tools, rather than from all.
	Strict bool
	// Allow adds tools by name, and Deny removes them whatever else is said.
	Allow, Deny []string
}

// Apply returns the selected tools, in their given order.
func (s Selection) Apply(tools []Tool) []Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t Tool) bool {
		return t.namedIn(s.Deny) || s.Strict && !t.namedIn(s.Allow)
	})
}

func (t Tool) namedIn(names []string) bool {
	return slices.Contains(names, t.Name) || t.GovernedBy != "" && slices.Contains(names, t.GovernedBy)
}
