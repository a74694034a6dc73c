package graph

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/text"
	"github.com/belay/belay/internal/sys/userfile"
)

// Parse reads a request in JSON or YAML, which errors call name, and refuses one that is not sound.
func Parse(name, src string) (r Request, err error) {
	start := strings.TrimSpace(src)
	switch {
	case len(src) > MaxRequestBytes:
		err = fmt.Errorf("%s is larger than %d KiB; put the details in files that the tasks can read", name, MaxRequestBytes>>10)
	case strings.HasPrefix(start, "{"), strings.HasPrefix(start, "/"):
		err = userfile.UnmarshalJSON(name, src, &r)
	default:
		err = unmarshalYAML(name, src, &r)
	}
	if err == nil {
		if err = r.complete(); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}
	if err != nil {
		return r, fault.New("invalid_graph", "%w", err)
	}
	return r, nil
}

func unmarshalYAML(name, src string, r *Request) error {
	dec := yaml.NewDecoder(strings.NewReader(src))
	dec.KnownFields(true)
	err := dec.Decode(r)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is empty; give it an id, a goal and tasks", name)
	}
	if err == nil {
		var more any
		if err = dec.Decode(&more); more != nil {
			return fmt.Errorf("%s holds several documents; give each graph a file of its own", name)
		} else if err == nil || errors.Is(err, io.EOF) {
			return nil
		}
	}
	// The decoder speaks of Go's types, which mean nothing to the file's author.
	plain := strings.NewReplacer(
		"yaml: ", "", "unmarshal errors:", "", "field ", "the key ", "not found in type", "is unknown in", "cannot unmarshal !!", "cannot read the ",
		"into []", "as a list of ", "into ", "as ", "graph.Request", "a request", "graph.Spec", "{id, kind, requirements, ...}",
		"graph.Check", "{command, args}", "graph.Judgment", "{role, modelClass, criterion}", "graph.Kind", "a kind",
		"found character that cannot start any token", "a line or value begins with a tab, ` or @; indent with spaces, and quote such a value",
	)
	return fmt.Errorf("%s: %s", name, text.Line(plain.Replace(err.Error()), 400))
}
