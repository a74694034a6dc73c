package schema

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Target returns the part of a decoded schema that a $ref names by a JSON Pointer, or nil. Nothing is ever fetched.
func Target(root any, ref string) any {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	at := root
	for _, step := range steps[1:] {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list(at)) {
			at = list(at)[i]
		} else {
			at = object(at)[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		}
	}
	return at
}

// resolve returns the target of ref in the source, which must have one.
func (t *translator) resolve(ref string) any {
	at := Target(t.source, ref)
	if at == nil {
		t.fail(fmt.Errorf("its schema refers to %.100q, which is not a part of it", ref))
	}
	return at
}

// keep moves the target of ref under $defs, where it survives the rewriting of the root, and returns
// the new reference.
func (t *translator) keep(ref string) string {
	name, ok := t.names[ref]
	if !ok {
		name = strings.Join(strings.FieldsFunc(ref[strings.LastIndexByte(ref, '/')+1:], unsafeInName), "_")
		for name == "" || t.defs[name] != nil {
			name += "_"
		}
		t.names[ref], t.defs[name] = name, node{} // first, because the target may refer to itself
		t.defs[name] = t.node(t.resolve(ref))
	}
	return "#/$defs/" + name
}

// inline returns the target of ref with the keywords that stood beside it. Where a schema meets
// itself, any value of its type will do.
func (t *translator) inline(ref string, beside node) node {
	target := object(t.resolve(ref))
	if slices.Contains(t.open, ref) {
		loose := overlay(node{"type": target["type"]}, beside)
		describe(loose, "This has the same form as the value of its kind that holds it.")
		return t.node(loose)
	}
	t.open = append(t.open, ref)
	defer func() { t.open = t.open[:len(t.open)-1] }()
	return t.node(overlay(target, beside))
}
