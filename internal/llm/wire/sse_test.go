package wire

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEventsSurviveLooseFraming(t *testing.T) {
	long := strings.Repeat("x", 100<<10)
	for stream, want := range map[string][]string{
		"\ufeffevent: a\r\ndata: 1\r\n\r\n: note\nid: 7\ndata:2": {"a=1", "=2"},
		"data: {\ndata: \"a\":1}  \n\ndata:\n\n":                 {"={\n \"a\":1}"},
		"event: a\ndata: {}\nevent: b\ndata: {}\ndata: [DONE]\n": {"a={}", "b={}", "=[DONE]"},
		"data: {}\n\n{\n  \"error\": 1\n}\n":                     {"={}", "={\n  \"error\": 1\n}"},
		"data: {}\n{\"error\": 1}\n":                             {"={}", `={"error": 1}`},
		"data: " + long + "\n\n":                                 {"=" + long},
	} {
		var got []string
		err := readEvents(iotest.HalfReader(strings.NewReader(stream)), make([]byte, 4), func(e event) bool {
			got = append(got, e.name+"="+string(e.data))
			return true
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%.60q: got %.60q, %v", stream, got, err)
		}
	}
}
