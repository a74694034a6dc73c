package schema

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/belay/belay/internal/llm/catalog"
)

func wires() []catalog.Wire {
	return []catalog.Wire{catalog.WireAnthropic, catalog.WireResponses, catalog.WireChat, catalog.WireGemini}
}

// checkDialect holds a translation to what its wire is known to refuse.
func checkDialect(t *testing.T, wire catalog.Wire, out []byte) {
	t.Helper()
	var root node
	if err := json.Unmarshal(out, &root); err != nil {
		return // a number that only json.Number holds
	}
	if root["type"] != "object" || object(root["properties"]) == nil {
		t.Errorf("%s: the root of %s is no plain object", wire, out)
	}
	for _, key := range []string{"anyOf", "oneOf", "allOf", "enum", "not", "$ref", "$schema"} {
		if root[key] != nil {
			t.Errorf("%s: the root of %s has %s", wire, out, key)
		}
	}
	var walk func(node)
	walk = func(n node) {
		plain := wire == catalog.WireChat || wire == catalog.WireGemini
		if n["type"] == "array" && n["items"] == nil || plain && (n["$ref"] != nil || list(n["type"]) != nil) {
			t.Errorf("%s would refuse %v in %s", wire, n, out)
		}
		inner := append([]any{n["items"], n["additionalProperties"]}, list(n["anyOf"])...)
		for _, p := range object(n["properties"]) {
			inner = append(inner, p)
		}
		for _, child := range inner {
			if object(child) != nil {
				walk(object(child))
			}
		}
	}
	walk(root)
}

type example struct {
	schema    string
	good, bad []string
}

func examples() map[string]example {
	return map[string]example{
		"empty":   {`{}`, []string{`{}`}, nil},
		"null":    {`null`, []string{`{}`}, nil},
		"untyped": {`{"properties":{"a":{"enum":["x"]},"b":{"type":"array"},"c":true,"d":{"type":"any"}}}`, []string{`{"a":"x","b":[1],"c":1,"d":1}`}, []string{`{"a":"y"}`, `{"b":1}`}},
		"defs": {
			`{"type":"object","properties":{"p":{"$ref":"#/definitions/a~1b","description":"d"},"q":{"$ref":"#/properties/p"}},"definitions":{"a/b":{"type":"integer","minimum":2}}}`,
			[]string{`{"p":2,"q":3}`}, []string{`{"p":1}`, `{"q":"x"}`},
		},
		"recursive": {
			`{"$ref":"#/$defs/N","$defs":{"N":{"type":"object","required":["v"],"properties":{"v":{"type":"integer"},"kids":{"type":"array","items":{"$ref":"#/$defs/N"}}}}}}`,
			[]string{`{"v":1,"kids":[{"v":2,"kids":[{"v":3,"kids":[{"v":4}]}]}]}`}, []string{`{}`, `{"v":1,"kids":[{"v":"x"}]}`, `{"v":1,"kids":[{"v":2,"kids":[3]}]}`},
		},
		"root refers to itself": {`{"type":"object","properties":{"next":{"$ref":"#"}}}`, []string{`{"next":{"next":{}}}`}, []string{`{"next":1}`}},
		"type lists": {
			`{"type":["object","null"],"properties":{"o":{"type":["object","null"],"properties":{"n":{"type":["string","integer"]}},"required":["n"]}}}`,
			[]string{`{"o":null}`, `{"o":{"n":1}}`, `{"o":{"n":"1"}}`}, []string{`{"o":{}}`, `{"o":{"n":true}}`},
		},
		"choice": {
			`{"oneOf":[{"properties":{"op":{"const":"get"},"id":{"type":"integer"}},"required":["op","id"],"additionalProperties":false},{"$ref":"#/$defs/L"},{"type":"null"}],
			"$defs":{"L":{"properties":{"op":{"const":"list"}},"required":["op"]}}}`,
			[]string{`{"op":"get","id":1}`, `{"op":"list"}`}, []string{`{"id":1}`, `{"op":"put"}`, `{"op":"get","id":"x"}`},
		},
		"all": {
			`{"allOf":[{"properties":{"a":{"type":"string"}},"required":["a"]},{"properties":{"a":{"minLength":2},"b":{"allOf":[{"type":"integer"}]}},"required":["a","b"]}]}`,
			[]string{`{"a":"xy","b":1}`}, []string{`{"a":"xy"}`, `{"a":"x","b":1}`, `{"a":"xy","b":"1"}`},
		},
		"old drafts": {
			`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"n":{"type":"number","minimum":0,"exclusiveMinimum":true,"required":true},"t":{"type":"array","items":[{"type":"string"},{"type":"integer"}]}}}`,
			[]string{`{"n":1,"t":["a",1]}`}, []string{`{"n":-1}`, `{"t":[null]}`},
		},
		"keywords as names": {`{"properties":{"type":{"type":"string"},"items":{"type":"integer"},"const":{"type":"boolean"}}}`, []string{`{"type":"a","items":1,"const":true}`}, []string{`{"const":1}`}},
	}
}

func TestTranslationFitsEachWireAndKeepsItsMeaning(t *testing.T) {
	for name, e := range examples() {
		for _, wire := range wires() {
			t.Run(name+"/"+string(wire), func(t *testing.T) {
				out, err := Translate([]byte(e.schema), wire)
				if err != nil {
					t.Fatal(err)
				}
				checkDialect(t, wire, out)
				var parsed jsonschema.Schema
				if err := json.Unmarshal(out, &parsed); err != nil {
					t.Fatal(err)
				}
				resolved, err := parsed.Resolve(nil)
				if err != nil {
					t.Fatal(err)
				}
				for i, arguments := range append(e.good, e.bad...) {
					var value any
					if err := json.Unmarshal([]byte(arguments), &value); err != nil {
						t.Fatal(err)
					}
					if err := resolved.Validate(value); (err == nil) != (i < len(e.good)) {
						t.Errorf("%s against %s: %v", arguments, out, err)
					}
				}
			})
		}
	}
}

func TestInexpressibleSchemaSaysWhy(t *testing.T) {
	var bomb strings.Builder
	for i := range 30 {
		fmt.Fprintf(&bomb, `"%d":{"properties":{"a":{"$ref":"#/$defs/%d"},"b":{"$ref":"#/$defs/%[2]d"}}},`, i, i+1)
	}
	for _, c := range []struct {
		wire         catalog.Wire
		schema, want string
	}{
		{catalog.WireChat, `{"type":"string"}`, "not a JSON object"},
		{catalog.WireChat, `{"anyOf":[{"type":"string"}]}`, "not a JSON object"},
		{catalog.WireChat, `{"$ref":"#"}`, "levels"},
		{catalog.WireResponses, `{"properties":{"a":{"$ref":"#/$defs/gone"}}}`, "#/$defs/gone"},
		{catalog.WireAnthropic, `{"properties":{"filter[]":{}}}`, `"filter[]"`},
		{catalog.WireGemini, `{"$ref":"#/$defs/0","$defs":{` + bomb.String() + `"30":{}}}`, "parts"},
		{catalog.WireGemini, `{"description":"` + strings.Repeat("x", MaxBytes) + `"}`, "128 KiB"},
	} {
		if _, err := Translate([]byte(c.schema), c.wire); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s: got %v, want %s", c.schema, err, c.want)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	for _, e := range examples() {
		f.Add([]byte(e.schema))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, wire := range wires() {
			out, err := Translate(raw, wire)
			if err != nil {
				continue
			}
			checkDialect(t, wire, out)
			if again, _ := Translate(raw, wire); string(again) != string(out) {
				t.Errorf("%s gave %s, and then %s", wire, out, again)
			}
		}
	})
}
