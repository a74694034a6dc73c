package schema

import (
	"encoding/json"
	"maps"
	"slices"
)

// node translates one schema and those within it. It keeps only the keywords that it knows, and only
// with values of the right kind, so that older drafts and private extensions do no harm.
func (t *translator) node(v any) node {
	out := node{}
	defer t.leave()
	if !t.enter() {
		return out
	}
	n := object(v)
	if ref, ok := n["$ref"].(string); ok {
		if t.plain {
			beside := maps.Clone(n)
			delete(beside, "$ref")
			return t.inline(ref, beside)
		}
		out["$ref"] = t.keep(ref)
	}
	for _, key := range slices.Sorted(maps.Keys(n)) { // in order, since references are named as they are met
		if value := t.keyword(key, n[key]); value != nil {
			out[key] = value
		}
	}
	if t.plain {
		simplify(out)
	}
	return t.typed(out, names(n["type"]))
}

// keyword returns the translation of a keyword's value, or nil to leave it out.
func (t *translator) keyword(key string, value any) any {
	switch key {
	case "default", "const":
		return value
	case "description", "title", "format", "pattern":
		return only[string](value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
		"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return only[json.Number](value)
	case "uniqueItems":
		return only[bool](value)
	case "enum", "examples":
		return nonEmpty(list(value))
	case "required":
		return nonEmpty(anys(names(list(value))))
	case "anyOf", "oneOf", "allOf", "prefixItems":
		return nonEmpty(t.nodesOf(list(value)))
	case "items":
		if tuple := list(value); len(tuple) > 0 {
			return node{"anyOf": t.nodesOf(tuple)}
		}
		return t.node(value)
	case "additionalProperties":
		if allowed, ok := value.(bool); ok {
			return allowed
		}
		return t.node(value)
	case "properties", "patternProperties":
		members := node{}
		for _, name := range slices.Sorted(maps.Keys(object(value))) {
			if member := object(value)[name]; member != false {
				members[name] = t.node(member)
			}
		}
		return members
	}
	return nil
}

func (t *translator) nodesOf(values []any) []any {
	out := make([]any, len(values))
	for i, v := range values {
		out[i] = t.node(v)
	}
	return out
}

func only[T any](v any) any {
	if _, ok := v.(T); !ok {
		return nil
	}
	return v
}

func nonEmpty(l []any) any {
	if len(l) == 0 {
		return nil
	}
	return l
}

// simplify rewrites the keywords that a plain host may not know in terms of those that all do.
func simplify(n node) {
	if value, ok := n["const"]; ok {
		n["enum"] = []any{value}
	}
	if choices, ok := n["oneOf"]; ok && n["anyOf"] == nil {
		n["anyOf"] = choices
	}
	if parts := list(n["allOf"]); len(parts) == 1 {
		maps.Copy(n, overlay(object(parts[0]), n))
		delete(n, "allOf")
	}
	if _, ok := n["patternProperties"]; ok {
		delete(n, "additionalProperties") // it would forbid what the patterns allowed
	}
	if properties := object(n["properties"]); properties != nil {
		for _, name := range names(n["required"]) {
			if properties[name] == nil {
				properties[name] = node{}
			}
		}
	}
	for _, key := range []string{"const", "oneOf", "patternProperties", "examples"} {
		delete(n, key)
	}
}

// typed gives n its type, which it infers if none is declared.
func (t *translator) typed(n node, types []string) node {
	types = slices.DeleteFunc(types, func(name string) bool {
		return !slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, name)
	})
	switch {
	case len(types) > 0:
	case n["properties"] != nil:
		types = []string{"object"}
	case n["items"] != nil:
		types = []string{"array"}
	case n["enum"] != nil && len(names(n["enum"])) == len(list(n["enum"])):
		types = []string{"string"}
	default:
		return n
	}
	if slices.Contains(types, "array") && n["items"] == nil {
		n["items"] = node{} // OpenAI and Gemini refuse an array without it
	}
	switch {
	case len(types) == 1:
		n["type"] = types[0]
	case !t.plain:
		n["type"] = types
	case n["anyOf"] == nil:
		return split(n, types)
	}
	return n
}

// split turns a list of types into a choice, and gives each alternative the keywords that suit it.
func split(n node, types []string) node {
	choice := node{}
	for _, key := range []string{"description", "title", "default"} {
		if value, ok := n[key]; ok {
			choice[key] = value
			delete(n, key)
		}
	}
	for _, name := range types {
		alternative := overlay(n, node{"type": name})
		maps.DeleteFunc(alternative, func(key string, _ any) bool {
			switch key {
			case "type":
				return false
			case "properties", "required", "additionalProperties":
				return name != "object"
			case "items", "prefixItems":
				return name != "array"
			case "allOf": // a copy in each alternative would grow without bound
				return true
			}
			return name == "null"
		})
		choice["anyOf"] = append(list(choice["anyOf"]), alternative)
	}
	return choice
}
