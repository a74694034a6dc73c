package frontmatter

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errNotYAML = errors.New("not a YAML mapping")

// parseYAML reads a mapping that starts on the given line of its file.
func parseYAML(src string, firstLine int) ([]field, error) {
	var root yaml.Node
	if yaml.Unmarshal([]byte(src), &root) != nil {
		return nil, errNotYAML
	}
	if len(root.Content) == 0 {
		return nil, nil
	}
	mapping := root.Content[0]
	if mapping.Kind != yaml.MappingNode {
		return nil, errNotYAML
	}
	var fields []field
	c := converter{budget: maxValues}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, node := mapping.Content[i], mapping.Content[i+1]
		f := field{key: key.Value, line: firstLine + key.Line - 1, value: c.convert(node, 1)}
		if c.budget < 0 {
			return nil, fmt.Errorf("line %d: the front matter passes the limit of %d values or %d levels; simplify it", f.line, maxValues, maxDepth)
		}
		if node.Style == yaml.FlowStyle && node.Line == key.Line {
			_, f.raw, _ = strings.Cut(lineOf(src, key.Line), ":")
		}
		fields = append(fields, f)
	}
	return fields, nil
}

func lineOf(src string, n int) string {
	for line := range strings.Lines(src) {
		if n--; n == 0 {
			return line
		}
	}
	return ""
}

// converter turns nodes into plain values. Its budget stops an alias that refers to itself or
// multiplies.
type converter struct{ budget int }

// convert keeps every scalar as it was written, so that 1.10 and "no" stay what they are.
func (c *converter) convert(n *yaml.Node, depth int) any {
	if c.budget--; c.budget < 0 || depth > maxDepth {
		c.budget = -1
		return nil
	}
	switch n.Kind {
	case yaml.AliasNode:
		return c.convert(n.Alias, depth+1)
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			items[i] = c.convert(item, depth+1)
		}
		return items
	case yaml.MappingNode:
		members := map[string]any{}
		for i := 0; i+1 < len(n.Content); i += 2 {
			members[n.Content[i].Value] = c.convert(n.Content[i+1], depth+1)
		}
		return members
	}
	if n.Tag == "!!null" {
		return nil
	}
	return n.Value
}
