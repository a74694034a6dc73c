package codemode

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/tool"
)

func run(t *testing.T, limits Limits, source string) (result tool.Result, calls int) {
	input, _ := json.Marshal(args{source})
	call, err := Tool(limits).Prepare(input)
	if err == nil {
		result, err = call.Run(t.Context(), tool.Env{Tools: []string{"echo", "fail"}, Call: func(_ context.Context, name string, input json.RawMessage) tool.Result {
			calls++
			return tool.Result{Text: string(input), IsError: name == "fail"}
		}})
	}
	if err != nil {
		return tool.Result{Text: err.Error(), IsError: true}, calls
	}
	return result, calls
}

func TestScriptsCallToolsAndGiveBackOnlyWhatTheyPrint(t *testing.T) {
	for source, want := range map[string]string{
		`const a = await tools.echo({n: 1}); tools.echo(); console.log("got", JSON.parse(a).n, [2]); return {ok: true}`: "got 1 [2]\n{\"ok\":true}\n",
		`return (await Promise.all([1, 2].map(n => tools.echo({n})))).join("")`:                                         "{\"n\":1}{\"n\":2}\n",
		`try { tools.fail({why: 1}) } catch (e) { return e.message } // a comment`:                                      "{\"why\":1}\n",
		`return [typeof require, typeof process, typeof fetch, typeof setTimeout, typeof tools.bash].join()`:            "undefined,undefined,undefined,undefined,undefined\n",
		"return 1\n//# sourceMappingURL=/no/such/file":                                                                  "1\n",
	} {
		if got, _ := run(t, DefaultLimits(), source); got.Text != want || got.IsError {
			t.Errorf("%s: got %q", source, got.Text)
		}
	}
}

func TestLimitsCannotBeCaught(t *testing.T) {
	for source, want := range map[string]string{
		`for (;;) try { tools.echo() } catch {}`:        "more than 5 tool calls",
		`for (;;) try { console.log("spam") } catch {}`: "more than 100 bytes",
		`return "x".repeat(101)`:                        "more than 100 bytes",
		`for (;;) try { for (;;); } catch {}`:           "computed for more than",
		`throw { toString() { for (;;); } }`:            "computed for more than",
		`const f = () => f(); f()`:                      "recursed",
		`await new Promise(() => {})`:                   "never happens",
		`console.log("so far"); tools.fail({})`:         "so far\nThe script failed: Error: {}",
		`tools.echo("text")`:                            "takes an object",
		`const a = {}; a.a = a; tools.echo(a)`:          "circular",
		`let = = 1`:                                     "does not parse",
	} {
		got, calls := run(t, Limits{Compute: 200 * time.Millisecond, Calls: 5, OutputBytes: 100, HeapBytes: 1 << 30}, source)
		if !got.IsError || !strings.Contains(got.Text, want) || calls > 5 {
			t.Errorf("%s: got %q after %d calls", source, got.Text, calls)
		}
	}
	limits := Limits{Compute: time.Minute, OutputBytes: 100, HeapBytes: 16 << 20}
	if got, _ := run(t, limits, `const all = []; for (;;) all.push("x".repeat(9999))`); !strings.Contains(got.Text, "16 MiB") {
		t.Errorf("got %q", got.Text)
	}
}
