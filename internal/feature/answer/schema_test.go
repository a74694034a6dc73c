package answer

import (
	"strings"
	"testing"
)

func TestSchemasThatCouldNeverWorkAreRefusedAtOnce(t *testing.T) {
	for schema, want := range map[string]string{
		`{"properties":{"a":{"type":"int"}}}`:                                   `"int" is not a JSON type`,
		`{"$defs":{"a":{"$ref":"#/$defs/b"},"b":{"not":{"$ref":"#/$defs/a"}}}}`: "leads back to itself",
		`{"$ref":"#/$defs/a%20b","$defs":{"a b":{"$ref":"#/$defs/a%20b"}}}`:     "leads back to itself",
		`{"$ref":"https://example.invalid/schema.json"}`:                        "remote",
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`:                 "use draft 2020-12 or draft 7",
		`{"$ref":"#/not"}`: "leads to nothing",
		`{"pattern":"("}`:  "pattern",
	} {
		if _, err := resolve([]byte(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", schema, err, want)
		}
	}
}

func TestACycleIsFoundHoweverItsSchemasAreNamed(t *testing.T) {
	const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`
	// Each has a place for a step into the value, which makes the cycle an ordinary recursion.
	for _, schema := range []string{
		`{<"$ref":"#">}`,
		`{"$id":"https://example.invalid/root",<"$ref":"#">}`,
		`{"$id":"https://example.invalid/root",<"$ref":"https://example.invalid/root">}`,
		`{"$ref":"#a","$defs":{"x":{"$anchor":"a",<"$ref":"#a">}}}`,
		`{"$dynamicAnchor":"a",<"$dynamicRef":"#a">}`,
		`{"dependentSchemas":{"a":{<"$ref":"#">}}}`,
		`{"$id":"https://example.invalid/root","$ref":"inner","$defs":{"x":{"$id":"inner","$ref":"#/$defs/y","$defs":{"y":{<"$ref":"#">}}}}}`,
		`{"$ref":"#/$defs/n","$defs":{"n":{"anyOf":[{"type":"null"},{<"$ref":"#">}]}}}`,
		`{<"$ref":"#/$defs/n">,"$defs":{"n":{"anyOf":[{"type":"null"},{"$ref":"#"}]}}}`,
		`{"$id":"https://example.invalid/r","$dynamicAnchor":"a",<"$ref":"i">,"$defs":{"i":{"$id":"i","$dynamicRef":"#a","$defs":{"d":{"$dynamicAnchor":"a"}}}}}`,
		`{"$id":"https://example.invalid/r",<"$ref":"#/$defs/x">,"$defs":{"x":{"$id":"i","$ref":"#/$defs/y","$defs":{"y":{"$ref":"r"}}}}}`,
		`{"$anchor":"a",<"$ref":"#a">,"$defs":{"x":{"$anchor":"a"}}}`,
		`{"$ref":"#a","contentSchema":{"$anchor":"a",<"$ref":"#a">}}`,
		`{` + draft7 + `<"allOf":[{"$id":"https://example.invalid/ignored","$ref":"#"}]>}`,
		`{` + draft7 + `"allOf":[{"$ref":"#a"}],"definitions":{"x":{"$id":"#a","not":{<"$ref":"#a">}}}}`,
	} {
		if _, err := resolve([]byte(strings.NewReplacer("<", "", ">", "").Replace(schema))); err == nil || !strings.Contains(err.Error(), "leads back") {
			t.Errorf("%s as a cycle: %v", schema, err)
		}
		if _, err := resolve([]byte(strings.NewReplacer("<", `"items":{`, ">", "}").Replace(schema))); err != nil {
			t.Errorf("%s as a recursion: %v", schema, err)
		}
	}
}

func TestARecursiveSchemaJudgesBareAndFencedAnswers(t *testing.T) {
	resolved, err := resolve([]byte(`{"type":"object","properties":{"type":{"type":"string"},"next":{"$ref":"#"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for answer, want := range map[string]string{
		` {"next": {}} `:               `{"next":{}}`,
		"```json\n{}\n```":             `{}`,
		"{\"type\": \"``` and ```\"}":  "{\"type\":\"``` and ```\"}",
		`{"next": {"next": "string"}}`: "",
		"````":                         "",
	} {
		if got, _ := (&Schema{resolved: resolved}).Parse(answer); string(got) != want {
			t.Errorf("%q: got %s", answer, got)
		}
	}
}
