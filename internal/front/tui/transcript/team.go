package transcript

import (
	"cmp"
	"encoding/json"
	"strings"
)

// delegationCard names who is given what.
func delegationCard(input json.RawMessage) card {
	type assignment struct{ Role, Name, ID, Task string }
	var a struct {
		assignment
		Agent, Prompt, Goal string
		Tasks, Chain        []assignment
		Release             bool
	}
	_ = json.Unmarshal(input, &a) // the tool's result says what is wrong with it
	var names []string
	for _, one := range append(a.Tasks, a.Chain...) {
		names = append(names, cmp.Or(one.Name, one.ID, one.Role))
	}
	task, _, _ := strings.Cut(cmp.Or(a.Task, a.Prompt, a.Goal), "\n")
	switch who := cmp.Or(strings.Join(names, ", "), a.Name, a.Role, a.Agent); {
	case a.Release:
		return card{verb: "Release the writer lease", layout: bare}
	case who == "":
		return card{verb: "List roles", layout: counted}
	case task == "":
		return card{verb: "Delegate", subject: "to " + who, layout: counted}
	default:
		return card{verb: "Delegate", subject: "to " + who + ": " + task, layout: counted}
	}
}

// resultsCard leaves out the words with which results are introduced to the model.
func resultsCard(results string) *card {
	if _, rest, ok := strings.Cut(results, "\n\n## "); ok {
		results = "## " + rest
	}
	return &card{verb: "Results", subject: "of delegated work", state: succeeded, output: strings.TrimSpace(results)}
}
