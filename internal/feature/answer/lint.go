package answer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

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
	c := checker{named: map[string]any{"": root}, refs: map[string]bool{}}
	if err := walk(root, &url.URL{}, c.note); err != nil {
		return err
	}
	return walk(root, &url.URL{}, c.follow)
}

type checker struct {
	named map[string]any  // the schemas that have an $id or an anchor, by address
	refs  map[string]bool // true once known to be finite; false while being followed
}

// walk visits every schema below node, with the address against which its references are resolved.
func walk(node any, base *url.URL, visit func(schema map[string]any, base *url.URL) error) error {
	schema, _ := node.(map[string]any)
	base = baseOf(schema, base)
	if err := visit(schema, base); err != nil {
		return err
	}
	below := inPlace(schema)
	for _, key := range []string{
		"items", "prefixItems", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties", "contains", "propertyNames",
	} {
		below = append(below, spread(schema[key])...)
	}
	for _, sub := range append(below, values(schema, "properties", "patternProperties", "$defs", "definitions")...) {
		if err := walk(sub, base, visit); err != nil {
			return err
		}
	}
	return nil
}

// note checks a schema's types, and records its names.
func (c checker) note(schema map[string]any, base *url.URL) error {
	for _, name := range spread(schema["type"]) {
		if !slices.Contains([]any{"null", "boolean", "object", "array", "number", "string", "integer"}, name) {
			return fmt.Errorf("%q is not a JSON type", name)
		}
	}
	if _, ok := schema["$id"]; ok {
		c.named[base.String()] = schema
	}
	for _, key := range []string{"$anchor", "$dynamicAnchor"} {
		if anchor, ok := schema[key].(string); ok {
			c.named[base.ResolveReference(&url.URL{Fragment: anchor}).String()] = schema
		}
	}
	return nil
}

// follow visits the schemas that apply to the same value as schema.
func (c checker) follow(schema map[string]any, base *url.URL) error {
	for _, key := range []string{"$ref", "$dynamicRef"} {
		if ref, ok := schema[key].(string); ok {
			if err := c.followRef(ref, base); err != nil {
				return err
			}
		}
	}
	for _, node := range inPlace(schema) {
		sub, _ := node.(map[string]any)
		if err := c.follow(sub, baseOf(sub, base)); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) followRef(ref string, base *url.URL) error {
	to, err := base.Parse(ref)
	if err != nil {
		return err
	}
	address := to.String()
	if finite, met := c.refs[address]; finite {
		return nil
	} else if met {
		return errors.New("$ref " + ref + " leads back to itself")
	}
	node := c.named[address]
	if document, pointer, _ := strings.Cut(address, "#"); node == nil {
		node = llmschema.Target(c.named[document], "#"+pointer)
	}
	target, _ := node.(map[string]any)
	c.refs[address] = false
	err = c.follow(target, to)
	c.refs[address] = true
	return err
}

// baseOf returns a schema's address, given that of the schema around it.
func baseOf(schema map[string]any, around *url.URL) *url.URL {
	id, _ := schema["$id"].(string)
	if base, err := around.Parse(id); err == nil {
		return base
	}
	return around // the validator refuses that $id
}

func inPlace(schema map[string]any) []any {
	subs := values(schema, "dependentSchemas", "dependencies")
	for _, key := range []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"} {
		subs = append(subs, spread(schema[key])...)
	}
	return subs
}

// values returns what the given keywords hold under any name.
func values(schema map[string]any, keys ...string) (subs []any) {
	for _, key := range keys {
		named, _ := schema[key].(map[string]any)
		subs = slices.AppendSeq(subs, maps.Values(named))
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
