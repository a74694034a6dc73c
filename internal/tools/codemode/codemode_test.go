package codemode

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/tool"
)

func TestMain(m *testing.M) {
	Main()
	os.Exit(m.Run())
}

// patient returns limits under which a slow machine changes no outcome.
func patient() Limits {
	limits := DefaultLimits()
	limits.Compute = time.Hour
	return limits
}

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

func TestACrashIsAFailedResultThatKeepsTheOutput(t *testing.T) {
	for source, want := range map[string]string{
		`console.log("so far");const a=[];a.push(a);return a.flat(Infinity)`:      "so far\nThe script failed: it overflowed the stack",
		`console.log("so far");const e=new Error("x");e.message=e;console.log(e)`: "so far\nThe script failed: it overflowed the stack",
	} {
		if got, _ := run(t, patient(), source); !got.IsError || !strings.HasPrefix(got.Text, want) {
			t.Errorf("%.80s: got %q", source, got.Text)
		}
	}
}

func TestADeeplyNestedScriptIsAFailedResult(t *testing.T) {
	for _, unit := range []string{"(", "[", "{", "!", "a=>", "a."} {
		t.Run(unit, func(t *testing.T) {
			got, _ := run(t, patient(), strings.Repeat(unit, maxScriptBytes/len(unit)-1)+"a")
			if !got.IsError || !strings.HasPrefix(got.Text, "The script failed: ") {
				t.Errorf("got %.200q", got.Text)
			}
		})
	}
}

func TestARunawayRegularExpressionIsStopped(t *testing.T) {
	limits := DefaultLimits()
	limits.Compute = 200 * time.Millisecond
	got, _ := run(t, limits, `/^(?=a)(a+)+$/.test("a".repeat(40)+"!")`)
	if !got.IsError || !strings.Contains(got.Text, "computed for more than 200ms") {
		t.Errorf("got %q", got.Text)
	}
}

func TestWhatCrossesThePipesIsBounded(t *testing.T) {
	for source, want := range map[string]string{
		`tools.echo({s: "x".repeat(8 << 20)})`: "at most 8 MiB",
		`throw "\0".repeat(1 << 20)`:           "The script failed: \x00",
		`console.log("é".repeat(1 << 20))`:     "éThe script failed: it printed more than",
	} {
		got, calls := run(t, patient(), source)
		if !got.IsError || !strings.Contains(got.Text, want) || len(got.Text) > 51_000 || calls > 0 {
			t.Errorf("%s: got %d bytes after %d calls: %.200q", source, len(got.Text), calls, got.Text)
		}
	}
}

func TestLargeInputsAndResultsArriveWhole(t *testing.T) {
	got, _ := run(t, patient(), `const s = "<".repeat((8 << 20) - 8); return tools.echo({s}) === '{"s":"' + s + '"}'`)
	if got.Text != "true\n" {
		t.Errorf("got %.200q", got.Text)
	}
}

func TestCancellingEndsAScript(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	cause := errors.New("the user stopped it")
	p := &parent{limits: patient(), env: tool.Env{Tools: []string{"stop"}, Call: func(context.Context, string, json.RawMessage) tool.Result {
		go cancel(cause)
		return tool.Result{}
	}}}
	if err := p.run(ctx, `console.log("so far"); tools.stop(); for (;;);`); !errors.Is(err, cause) || p.output.String() != "so far\n" {
		t.Errorf("got %v after %q", err, p.output.String())
	}
}

func TestABusyChildExitsWhenItsInputCloses(t *testing.T) {
	cmd, err := command(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	if err := send(in, job{Script: `console.log(1); for (;;);`, Limits: patient()}); err != nil {
		t.Fatal(err)
	}
	for m, messages := (message{}), json.NewDecoder(out); m.Kind != printed; {
		if err := messages.Decode(&m); err != nil {
			t.Fatal(err)
		}
	}
	in.Close()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("got %v", err)
	}
}
