package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/dialog"
	"github.com/belay/belay/internal/front/tui/inputtest"
	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/state/config"
)

const secret = "dummy-key-0123456789-abcdefgh"

// home is a person's files, and an environment that holds nothing else.
type home struct {
	config.Sources
	t    *testing.T
	env  map[string]string
	file string
}

func newHome(t *testing.T, content string, flags ...config.Flag) *home {
	h := &home{t: t, env: map[string]string{"BELAY_HOME": t.TempDir()}}
	h.Sources = config.Sources{Getenv: func(name string) string { return h.env[name] }, Cwd: t.TempDir(), Flags: flags}
	if h.file = filepath.Join(h.env["BELAY_HOME"], "config.json"); content != "" {
		h.write(h.file, content)
	}
	return h
}

func (h *home) write(path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		h.t.Fatal(err)
	}
}

func (h *home) content() string {
	data, _ := os.ReadFile(h.file)
	return string(data)
}

// saved returns the settings of a later run, which has no flags.
func (h *home) saved() *config.Loaded {
	loaded, err := config.Load(config.Sources{Getenv: h.Getenv, Cwd: h.Cwd})
	if err != nil {
		h.t.Fatal(err)
	}
	return loaded
}

func (h *home) key(provider, baseURL string) string {
	p, _ := catalog.FindProvider(provider)
	key, _ := h.saved().Key(p, baseURL)
	return key
}

// send feeds messages and the results of their commands, and reports whether the dialog is done.
func send(d dialog.Dialog, msgs ...tea.Msg) (done bool) {
	for _, msg := range msgs {
		var cmd tea.Cmd
		if done, cmd = d.Update(msg); cmd != nil {
			done = send(d, cmd())
		}
	}
	return done
}

func press(d dialog.Dialog, script string) bool { return send(d, inputtest.Keys(script)...) }

func screen(d dialog.Dialog) string { return inputtest.Screen(d.View, 400, 30) }

func TestEachChangeIsSavedAtOnce(t *testing.T) {
	h := newHome(t, "{\n  // mine\n  \"thinking\": \"low\",\n}\n")
	s := New(h.Sources)
	if press(s, "theme<enter><esc>"); s.Changed {
		t.Error("looking counts as a change")
	}
	for _, script := range []string{
		"theme<enter>cool<enter>", "mouse<enter>", "provider<enter>groq<enter>", "model<enter>my-own<enter>",
		"thinking<enter>default<enter>", "log level<enter>debug<enter>", "wait<enter><ctrl+u>5m<enter>",
	} {
		press(s, "<ctrl+u>"+script)
		inputtest.Shows(t, screen(s), "Saved in "+h.file)
	}
	got := h.saved()
	if got.UI.Theme != "cool" || got.UI.Mouse || got.Provider != "groq" || got.Model != "my-own" || got.Thinking != "" ||
		got.Log.Level != "debug" || got.PlanMode.HumanTimeout.Minutes() != 5 || !strings.Contains(h.content(), "// mine") {
		t.Errorf("the file is %s", h.content())
	}
	press(s, "<ctrl+u>newline<enter>ctrl+s<enter>")
	inputtest.Shows(t, screen(s), "ctrl+s")
	if !press(s, "<esc>") || !s.Changed {
		t.Error("Esc does not close the screen with its changes known")
	}
}

func TestEveryRowOpensAndNoneIsRedactSecrets(t *testing.T) {
	h := newHome(t, "")
	for i, r := range rows() {
		s := New(h.Sources)
		if press(s, strings.Repeat("<down>", i)+"<enter><enter>") || strings.Contains(screen(s), "Not saved") || strings.Contains(r.key, "redact") {
			t.Errorf("%s leads to\n%s", r.key, screen(s))
		}
	}
}

func TestWrongValueIsExplainedAndKept(t *testing.T) {
	h := newHome(t, "")
	s := New(h.Sources)
	press(s, "base url<enter>nowhere<enter>")
	if inputtest.Shows(t, screen(s), "it takes an http:// or https:// URL", "❯ nowhere"); s.Changed || h.content() != "" {
		t.Errorf("the file is %s", h.content())
	}
	inputtest.Fits(t, s.View)
}

func TestOverridesAreNamed(t *testing.T) {
	h := newHome(t, "", config.Flag{Name: "--theme", Key: "theme", Value: "warm"})
	h.env["BELAY_MOUSE"] = "0"
	h.write(filepath.Join(h.Cwd, "belay.config.json"), `{"thinking": "high"}`)
	s := New(h.Sources)
	inputtest.Shows(t, screen(s), "warm (set by --theme)", "off (set by BELAY_MOUSE)", "belay.config.json: line 1")
	inputtest.Fits(t, s.View)
	press(s, "mouse<enter>on<enter>")
	inputtest.Shows(t, screen(s), "Saved", "Overridden here by BELAY_MOUSE")
}

func TestNewProviderInheritsNoAddressOrModel(t *testing.T) {
	for _, provider := range []string{`"provider": "anthropic",`, ""} {
		h := newHome(t, `{`+provider+` "baseUrl": "https://gateway.example", "model": "claude-x"}`)
		h.env["ANTHROPIC_API_KEY"] = "dummy"
		s := New(h.Sources)
		press(s, "api keys<enter>groq<enter>"+secret+"<enter><ctrl+u>provider<enter>groq<enter>")
		if got := h.saved(); got.Provider != "groq" || got.BaseURL != "" || got.Model != "" || h.key("groq", "") != secret {
			t.Errorf("the file is %s", h.content())
		}
		inputtest.Shows(t, screen(s), "Removed the last provider's baseUrl and model")
	}
}

func TestModelForAFlaggedProviderIsNotSavedForAnother(t *testing.T) {
	const content = `{"provider": "anthropic", "model": "claude-x"}`
	h := newHome(t, content, config.Flag{Name: "--provider", Key: "provider", Value: "groq"})
	s := New(h.Sources)
	press(s, "model<enter>my-own<enter>")
	if inputtest.Shows(t, screen(s), "Not saved", "--provider chooses groq"); h.content() != content {
		t.Errorf("the file is %s", h.content())
	}
}

func TestSecretsAreHiddenAndKeysBoundToTheirAddress(t *testing.T) {
	const address = "https://me:password@gateway.example"
	h := newHome(t, `{"provider": "openai", "baseUrl": "`+address+`"}`)
	s := New(h.Sources)
	press(s, "base url<enter>/v2<enter>")
	seen := screen(s)
	press(s, "<esc><ctrl+u>api keys<enter><enter>")
	send(s, tea.PasteMsg{Content: secret + "\n"})
	seen += screen(s)
	press(s, "<enter>")
	if seen += screen(s); strings.Contains(seen, "dummy") || strings.Contains(seen, "password") || h.key("openai", address) != secret || h.key("openai", "") != "" {
		t.Errorf("the key is %q after\n%s", h.key("openai", address), seen)
	}
	if press(s, "<enter><enter><enter>y"); h.key("openai", address) != "" || h.saved().BaseURL != address {
		t.Errorf("the key was not removed:\n%s", screen(s))
	}
}

func TestBrokenFileIsNamedAndLeftAlone(t *testing.T) {
	const broken = "{\n  \"theme\": cool\n}\n"
	h := newHome(t, "")
	open := New(h.Sources)
	h.write(h.file, broken)
	press(open, "mouse<enter>")
	for _, d := range []dialog.Dialog{open, New(h.Sources), NewSignIn(h.Sources, nil)} {
		press(d, "<down><enter>r")
		inputtest.Shows(t, screen(d), h.file, "line 2")
		inputtest.Fits(t, d.View)
	}
	if h.content() != broken {
		t.Errorf("the file is %s", h.content())
	}
	h.write(h.file, `{"theme": "cool"}`)
	press(open, "r<ctrl+u>")
	inputtest.Shows(t, screen(open), "cool")
}
