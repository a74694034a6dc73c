// Package codemode lets the model call its tools from JavaScript, so that only what the script prints
// enters its context. The script can reach nothing but those tools, each through the executor.
package codemode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/belay/belay/internal/tool"
)

// Name is the tool's name.
const Name = "codemode"

// Limits bounds a script. The executor's limit for one call bounds it as a whole.
type Limits struct {
	Compute     time.Duration // spent in the script itself, rather than waiting for tools
	Calls       int
	OutputBytes int
	HeapBytes   uint64 // by which it may grow the process
}

// DefaultLimits returns the limits that Belay uses.
func DefaultLimits() Limits {
	return Limits{Compute: 10 * time.Second, Calls: 200, OutputBytes: 50_000, HeapBytes: 256 << 20}
}

const (
	maxScriptBytes = 64 << 10
	maxStackDepth  = 2000
	watchEvery     = 10 * time.Millisecond
)

const description = `Run JavaScript that calls your other tools, to chain many calls or sift large results. ` +
	`tools.NAME(input) returns the result's text, or throws if it failed. You get back what it passes to console.log or returns. It has no other access.`

type args struct {
	Script string `json:"script"`
}

// Tool returns codemode.
func Tool(limits Limits) tool.Tool {
	return tool.New(Name, description, func(a args) (*tool.Call, error) {
		program, err := compile(a.Script)
		if err != nil {
			return nil, err
		}
		return &tool.Call{Run: func(ctx context.Context, env tool.Env) (tool.Result, error) {
			s := &script{ctx: ctx, env: env, limits: limits, vm: goja.New(), waiting: make(chan bool)}
			if err := s.run(program); err != nil {
				return tool.Result{Text: s.output.String() + "The script failed: " + err.Error(), IsError: true}, nil
			}
			return tool.Result{Text: s.output.String()}, nil
		}}, nil
	})
}

// compile wraps the script so that it may await and return. Source maps are off because the parser
// would read one from any file that a comment names.
func compile(source string) (*goja.Program, error) {
	if len(source) > maxScriptBytes {
		return nil, fmt.Errorf("the script is longer than %d bytes; split the work", maxScriptBytes)
	}
	parsed, err := goja.Parse("script", "(async () => {"+source+"\n})()", parser.WithDisableSourceMaps)
	if err != nil {
		return nil, fmt.Errorf("the script does not parse: %w", err)
	}
	return goja.CompileAST(parsed, false)
}

type script struct {
	ctx     context.Context
	env     tool.Env
	limits  Limits
	vm      *goja.Runtime
	output  strings.Builder
	calls   int
	failure error
	waiting chan bool // tells the watcher when a tool call starts and ends
}

func (s *script) run(program *goja.Program) error {
	s.vm.SetParserOptions(parser.WithDisableSourceMaps)
	s.vm.SetMaxCallStackSize(maxStackDepth)
	tools := map[string]any{}
	for _, name := range s.env.Tools {
		tools[name] = func(input goja.Value) string { return s.call(name, input) }
	}
	console := map[string]any{"log": s.print, "error": s.print, "warn": s.print, "info": s.print}
	if err := errors.Join(s.vm.Set("tools", tools), s.vm.Set("console", console)); err != nil {
		return err
	}
	go s.watch()
	defer close(s.waiting)

	value, err := s.vm.RunProgram(program)
	if err == nil {
		// Turning the outcome into text can run the script's own code, so it happens under the same watch.
		finish, _ := goja.AssertFunction(s.vm.ToValue(s.finish))
		_, err = finish(nil, value)
	}
	if interrupted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return fmt.Errorf("%v", interrupted.Value())
	}
	if _, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return fmt.Errorf("it recursed more than %d deep", maxStackDepth)
	}
	return cmp.Or(err, s.failure)
}

func (s *script) finish(value goja.Value) {
	switch promise, ok := value.Export().(*goja.Promise); {
	case !ok:
		s.print(value)
	case promise.State() == goja.PromiseStateRejected:
		s.failure = errors.New(promise.Result().String())
	case promise.State() == goja.PromiseStatePending:
		s.failure = errors.New("it awaits something that never happens; there are no timers")
	case !goja.IsUndefined(promise.Result()):
		s.print(promise.Result())
	}
}

// stop ends the script in a way that it cannot catch.
func (s *script) stop(format string, args ...any) { s.vm.Interrupt(fmt.Sprintf(format, args...)) }

func (s *script) call(name string, input goja.Value) string {
	if s.calls++; s.calls > s.limits.Calls {
		s.stop("it made more than %d tool calls", s.limits.Calls)
		return ""
	}
	encoded := "{}"
	if input != nil && !goja.IsUndefined(input) {
		encoded = s.stringify(input)
	}
	if !strings.HasPrefix(encoded, "{") || !json.Valid([]byte(encoded)) {
		panic(s.vm.NewTypeError("tools.%s takes an object of arguments", name))
	}
	s.waiting <- true
	result := s.env.Call(s.ctx, name, json.RawMessage(encoded))
	s.waiting <- false
	if result.IsError {
		thrown, _ := s.vm.New(s.vm.Get("Error"), s.vm.ToValue(result.Text))
		panic(thrown)
	}
	return result.Text
}

func (s *script) print(values ...goja.Value) {
	texts := make([]string, len(values))
	for i, v := range values {
		if object, ok := v.(*goja.Object); ok && object.ClassName() != "Error" {
			texts[i] = s.stringify(v)
		} else {
			texts[i] = v.String()
		}
	}
	line := strings.Join(texts, " ") + "\n"
	if room := s.limits.OutputBytes - s.output.Len(); len(line) > room {
		line = strings.ToValidUTF8(line[:max(room, 0)], "")
		s.failure = fmt.Errorf("it printed more than %d bytes; print only what you need", s.limits.OutputBytes)
		s.stop("%v", s.failure)
	}
	s.output.WriteString(line)
}

func (s *script) stringify(v goja.Value) string {
	object, ok := v.(*goja.Object)
	if !ok {
		return v.String()
	}
	data, err := object.MarshalJSON()
	if err != nil {
		panic(s.vm.NewTypeError("%v", err))
	}
	return string(data)
}

// watch stops a script that computes for too long, takes too much memory, or outlives its call.
func (s *script) watch() {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	base, computed, waiting := heapBytes(), time.Duration(0), false
	for open := true; open; {
		select {
		case waiting, open = <-s.waiting:
			continue
		case <-ticker.C:
		}
		if !waiting {
			computed += watchEvery
		}
		switch {
		case s.ctx.Err() != nil:
			s.stop("%v", context.Cause(s.ctx))
		case computed > s.limits.Compute:
			s.stop("it computed for more than %s", s.limits.Compute)
		case heapBytes() > base+s.limits.HeapBytes:
			s.stop("it took more than %d MiB of memory", s.limits.HeapBytes>>20)
		}
	}
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
