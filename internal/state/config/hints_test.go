package config

import (
	"maps"
	"strings"
	"testing"
)

func TestHintsBeatFilesAndLoseToTheProcess(t *testing.T) {
	const own = `{"provider": "ollama", "model": "qwen3", "baseUrl": "http://a.test", "thinking": "low",
		"models": {"fast": "groq/llama", "balanced": "bare", "fav": {"provider": "openrouter", "model": "anthropic/x", "thinking": "max"}}}`
	for name, c := range map[string]struct {
		hints      Hints
		env, flags map[string]string
		want       string
	}{
		"none":                  {want: "ollama,qwen3,http://a.test,low"},
		"a bare model":          {hints: Hints{Model: "org/m:8b", Thinking: "high"}, want: "ollama,org/m:8b,http://a.test,high"},
		"a provider":            {hints: Hints{Provider: "openai"}, want: "openai,,,low"},
		"a route in one word":   {hints: Hints{Model: "openai/m:high"}, want: "openai,m,,high"},
		"a slash in a model":    {hints: Hints{Provider: "openrouter", Model: "openai/m"}, want: "openrouter,openai/m,,low"},
		"a class":               {hints: Hints{ModelClass: "fast"}, want: "groq,llama,,low"},
		"a bare class":          {hints: Hints{ModelClass: "balanced"}, want: "ollama,bare,http://a.test,low"},
		"a full class":          {hints: Hints{ModelClass: "fav"}, want: "openrouter,anthropic/x,,max"},
		"thinking over a class": {hints: Hints{ModelClass: "fav", Thinking: "off"}, want: "openrouter,anthropic/x,,off"},
		"a routed family":       {hints: Hints{Model: "haiku"}, want: "groq,llama,,low"},
		"an unrouted family":    {hints: Hints{Model: "opus"}, want: "ollama,qwen3,http://a.test,low"},
		"the environment": {
			hints: Hints{Model: "m", Thinking: "high"}, env: files{"BELAY_MODEL": "e"}, want: "ollama,e,http://a.test,high"},
		"a flag": {
			hints: Hints{Model: "m"}, env: files{"BELAY_MODEL": "e"}, flags: files{"model": "f"}, want: "ollama,f,http://a.test,low"},
		"a flag for a foreign provider": {
			hints: Hints{Provider: "acme", Model: "m"}, flags: files{"provider": "groq"}, want: "groq,,,low"},
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, files{ownFile: own})
			maps.Copy(f.env, c.env)
			for key, value := range c.flags {
				f.flag(key, value)
			}
			shared := f.load()
			before := shared.Model
			l, err := shared.WithHints(c.hints)
			f.must(err)
			equal(t, "settings", strings.Join([]string{l.Provider, l.Model, l.BaseURL, l.Thinking}, ","), c.want)
			equal(t, "the shared model", shared.Model, before)
		})
	}
}

func TestAClaudeFamilyIsAModelAtAnthropic(t *testing.T) {
	f := setup(t, nil)
	f.env["ANTHROPIC_API_KEY"] = "dummy"
	for _, family := range []string{"haiku", "sonnet", "opus"} {
		l, err := f.load().WithHints(Hints{Model: family})
		f.must(err)
		contains(t, l.Model, "claude-"+family+"-")
	}
}

func TestWrongHintsAndRoutes(t *testing.T) {
	l := setup(t, nil).load()
	_, err := l.WithHints(Hints{Origin: "a.md", ModelClass: "frontier"})
	fails(t, err, "no_route", "a.md", "belay config set models.frontier")
	_, err = l.WithHints(Hints{Origin: "a.md", Provider: "acme"})
	fails(t, err, "config_invalid", `a.md: provider cannot be "acme"`)

	for src, want := range map[string]string{
		`{"models": {"fast": {"provider": "acme", "model": "m"}}}`: `the provider "acme"`,
		`{"models": {"fast": {"model": "m", "thinking": "much"}}}`: `the thinking "much"`,
		`{"models": {"fast": {"provider": "groq"}}}`:               "it takes provider/model",
		`{"models": {"fsat": "m"}}`:                                `did you mean "models.fast"`,
	} {
		_, err := Load(setup(t, files{ownFile: src}).src)
		fails(t, err, "config_invalid", want)
	}
}
