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

// lint refuses the mistakes that the validator would meet only after the model's work was paid for: a misspelt type,
// which nothing matches, and a $ref that crashes it, by leading nowhere or round in a cycle that never moves into the value.
func lint(schema *jsonschema.Schema) error {
	data, err := json.Marshal(schema)
	if err != nil {
		return err
	}
	var root any
	if err := json.Unmarshal(data, &root); err != nil {
		return err
	}
	c := checker{draft7: schema.Schema != "", named: map[string][]any{"": {root}}, refs: map[string]bool{}}
	c.collect(root, &url.URL{})
	for _, s := range c.schemas {
		for _, name := range spread(s["type"]) {
			if !slices.Contains([]any{"null", "boolean", "object", "array", "number", "string", "integer"}, name) {
				return fmt.Errorf("%q is not a JSON type", name)
			}
		}
		if err := c.follow(s); err != nil {
			return err
		}
	}
	return nil
}

// baseKey is where the checker notes, in its copy of a schema, the address against which references are resolved.
const baseKey = "$belayBase"

type checker struct {
	draft7  bool
	schemas []map[string]any
	named   map[string][]any // those that have an $id or an anchor, by address, which several may share
	refs    map[string]bool  // true once known to be finite; false while being followed
}

// collect notes every schema at or below node, and its names.
func (c *checker) collect(node any, base *url.URL) {
	schema, ok := node.(map[string]any)
	if !ok {
		return
	}
	name := func(address *url.URL) { c.named[address.String()] = append(c.named[address.String()], schema) }
	if id, ok := schema["$id"].(string); ok && (!c.draft7 || schema["$ref"] == nil) {
		if address, err := base.Parse(id); err == nil { // or else the validator refuses it
			if name(address); address.Fragment == "" {
				base = address
			}
		}
	}
	for _, key := range []string{"$anchor", "$dynamicAnchor"} {
		if anchor, ok := schema[key].(string); ok {
			name(base.ResolveReference(&url.URL{Fragment: anchor}))
		}
	}
	schema[baseKey], c.schemas = base, append(c.schemas, schema)
	below := slices.Concat(inPlace(schema), values(schema, "properties", "patternProperties", "$defs", "definitions"))
	for _, key := range []string{
		"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
		"additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema",
	} {
		below = append(below, spread(schema[key])...)
	}
	for _, sub := range below {
		c.collect(sub, base)
	}
}

// follow visits the schemas that apply to the same value as node.
func (c *checker) follow(node any) error {
	schema, _ := node.(map[string]any)
	base, collected := schema[baseKey].(*url.URL)
	for _, key := range []string{"$ref", "$dynamicRef"} {
		if ref, ok := schema[key].(string); ok && collected {
			if err := c.followRef(key, ref, base); err != nil {
				return err
			}
		}
	}
	return c.followAll(inPlace(schema))
}

func (c *checker) followAll(nodes []any) error {
	for _, node := range nodes {
		if err := c.follow(node); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) followRef(keyword, ref string, base *url.URL) error {
	to, err := base.Parse(ref)
	if err != nil {
		return err
	}
	key := keyword + to.String()
	if finite, met := c.refs[key]; finite {
		return nil
	} else if met {
		return errors.New(keyword + " " + ref + " leads back to itself")
	}
	document, pointer, _ := strings.Cut(to.String(), "#")
	targets := slices.Clone(c.named[to.String()])
	for _, root := range c.named[document] {
		target := llmschema.Target(root, "#"+pointer)
		if target == nil && c.named[to.String()] == nil {
			return errors.New(keyword + " " + ref + " leads to nothing")
		}
		targets = append(targets, target)
	}
	for _, s := range c.schemas {
		// Which one a dynamic reference means depends on the way to it, so each counts.
		if keyword == "$dynamicRef" && s["$dynamicAnchor"] == to.Fragment {
			targets = append(targets, s)
		}
	}
	c.refs[key] = false
	err = c.followAll(targets)
	c.refs[key] = true
	return err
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
