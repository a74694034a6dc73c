package schema

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// flatten returns v as one object schema, since no provider takes a reference or a choice at the root.
// Its properties are not yet translated.
func (t *translator) flatten(v any) node {
	flat := node{"type": "object", "properties": node{}}
	defer t.leave()
	if !t.enter() {
		return flat
	}
	n := object(v)
	if n == nil && v != nil && v != true || !admitsObject(n) {
		t.fail(errNotObject)
	}
	for _, key := range []string{"description", "additionalProperties", "patternProperties", "required"} {
		if value, ok := n[key]; ok {
			flat[key] = value
		}
	}
	maps.Copy(object(flat["properties"]), object(n["properties"]))
	if ref, ok := n["$ref"].(string); ok {
		absorb(flat, t.flatten(t.resolve(ref)))
	}
	for _, part := range list(n["allOf"]) {
		absorb(flat, t.flatten(part))
	}
	for _, key := range []string{"anyOf", "oneOf"} {
		if choices := list(n[key]); len(choices) > 0 {
			absorb(flat, t.unite(choices))
		}
	}
	return flat
}

func admitsObject(n node) bool {
	types := names(n["type"])
	return len(types) == 0 || slices.Contains(types, "object")
}

// absorb adds to flat a part that must hold as well. Where both speak of one thing, flat wins.
func absorb(flat, part node) {
	properties := object(flat["properties"])
	for name, theirs := range object(part["properties"]) {
		properties[name] = overlay(object(theirs), object(properties[name]))
	}
	flat["required"] = slices.Concat(list(flat["required"]), list(part["required"]))
	if sentence, ok := part["description"].(string); ok {
		describe(flat, sentence)
	}
}

// unite returns an object that admits each of choices: it has all their properties, requires those that
// they all require, and says the rest in words.
func (t *translator) unite(choices []any) node {
	var (
		variants = map[string][]any{}
		required []string
		sets     []string
	)
	for _, choice := range choices {
		if !admitsObject(object(choice)) {
			continue
		}
		flat := t.flatten(choice)
		for name, p := range object(flat["properties"]) {
			if !slices.ContainsFunc(variants[name], func(q any) bool { return reflect.DeepEqual(p, q) }) {
				variants[name] = append(variants[name], p)
			}
		}
		own := names(list(flat["required"]))
		if sets == nil {
			required = slices.Clone(own)
		}
		required = slices.DeleteFunc(required, func(name string) bool { return !slices.Contains(own, name) })
		if set := "(" + strings.Join(own, ", ") + ")"; !slices.Contains(sets, set) {
			sets = append(sets, set)
		}
	}
	if sets == nil {
		t.fail(errNotObject)
	}
	properties := node{}
	for name, all := range variants {
		if properties[name] = all[0]; len(all) > 1 {
			properties[name] = node{"anyOf": all}
		}
	}
	united := node{"properties": properties, "required": anys(required)}
	if len(sets) > 1 {
		describe(united, "Give one of these sets of arguments: "+strings.Join(sets, " or ")+".")
	}
	return united
}

// overlay returns a new schema with the keywords of both, and those of top where they differ.
func overlay(bottom, top node) node {
	n := node{}
	maps.Copy(n, bottom)
	maps.Copy(n, top)
	return n
}
