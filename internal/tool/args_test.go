package tool

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestArgumentsAreFittedOrExplained(t *testing.T) {
	type args struct {
		Path  string   `json:"path"`
		Limit int      `json:"limit,omitempty"`
		All   bool     `json:"all,omitempty"`
		Tags  []string `json:"tags,omitempty"`
		Mode  string   `json:"mode,omitempty" enum:"a,b"`
	}
	var got args
	tool := New("t", "", func(a args) (*Call, error) { got = a; return &Call{}, nil })
	for input, want := range map[string]string{
		`{"path":"p","limit":2,"all":true,"tags":["x"],"mode":"a"}`: "{p 2 true [x] a}",
		`{"path":7,"limit":"2","all":"true","tags":"[\"x\"]"}`:      "{7 2 true [x] }",
		`{"path":"","limit":null,"description":"x"}`:                "{ 0 false [] }",
		`{"path":"p","workdir":"sub"}`:                              `there is no argument "workdir"`,
		`{}`:                                                        "bad arguments for t: path is missing. It takes {path, all?, limit?, mode?, tags?}",
		`{"path":"p","limit":1.5}`:                                  "limit must be of type integer",
		`{"path":"p","limit":1e300}`:                                "limit must be of type integer",
		`{"path":"p","mode":"c"}`:                                   "mode must be one of a, b",
		`{"path":"p","tags":[{}]}`:                                  "each item of tags must be of type string",
	} {
		_, err := tool.Prepare(json.RawMessage(input))
		outcome := fmt.Sprint(got)
		if err != nil {
			outcome = err.Error()
		}
		if !strings.Contains(outcome, want) {
			t.Errorf("%s: got %s, want %s", input, outcome, want)
		}
	}
}
