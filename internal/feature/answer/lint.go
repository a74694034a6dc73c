package answer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	llmschema "github.com/belay/belay/internal/llm/schema"
)

// lint refuses two mistakes that the validator would meet only after the model's work was
// paid for: a misspelt type, which nothing matches, and a $ref cycle that never moves into the
// value, which overflows its stack.
func lint(schema *jsonschema.Schema) error {
	data, err := json.Marshal(schema)
	if err != nil {
		return err
	}
	var root any
	if err := json.Unmarshal(data, &root); err != nil {
		return err
	}
	c := checker{root: root, refs: map[string]bool{}}
	return c.walk(root)
}

type checker struct {
	root any
	refs map[string]bool // true once known to be finite; false while being followed
}

// walk visits every schema below node.
func (c checker) walk(node any) error {
	schema, _ := node.(map[string]any)
	for _, name := range spread(schema["type"]) {
		if !slices.Contains([]any{"null", "boolean", "object", "array", "number", "string", "integer"}, name) {
			return fmt.Errorf("%q is not a JSON type", name)
		}
	}
	if err := c.follow(node); err != nil {
		return err
	}
	below := inPlace(schema)
	for _, key := range []string{"items", "prefixItems", "additionalItems", "additionalProperties", "contains", "propertyNames"} {
		below = append(below, spread(schema[key])...)
	}
	for _, key := range []string{"properties", "patternProperties", "$defs", "definitions"} {
		named, _ := schema[key].(map[string]any)
		for _, sub := range named {
			below = append(below, sub)
		}
	}
	for _, sub := range below {
		if err := c.walk(sub); err != nil {
			return err
		}
	}
	return nil
}

// follow visits the schemas that apply to the same value as node.
func (c checker) follow(node any) error {
	schema, _ := node.(map[string]any)
	if ref, ok := schema["$ref"].(string); ok {
		finite, met := c.refs[ref]
		if met && !finite {
			return errors.New("$ref " + ref + " leads back to itself")
		}
		if !met {
			c.refs[ref] = false
			if err := c.follow(llmschema.Target(c.root, ref)); err != nil {
				return err
			}
			c.refs[ref] = true
		}
	}
	for _, sub := range inPlace(schema) {
		if err := c.follow(sub); err != nil {
			return err
		}
	}
	return nil
}

func inPlace(schema map[string]any) []any {
	var subs []any
	for _, key := range []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"} {
		subs = append(subs, spread(schema[key])...)
	}
	return subs
}

// spread returns a keyword's value as a list, whether it is absent, one value or several.
func spread(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}
