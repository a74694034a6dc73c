package settings

import (
	"cmp"
	"errors"
	"net/url"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/dialog"
	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/state/config"
)

// The values of choices that are not providers.
const (
	local      = "local"
	compatible = "openai-compatible"
)

// SignIn takes a person who has no key to a provider that works. It saves nothing before its last step.
type SignIn struct {
	Done bool // everything is saved; false if the person left

	files
	step
	probe   Prober
	pending tea.Cmd // the request that the step on show waits for
	restart func()  // where Esc leads from the step after the first
}

// account is what a sign-in has settled so far.
type account struct {
	provider            catalog.Provider
	baseURL, key, model string
	// keepAddress says that the address is to be saved. One from a flag or a variable is for one run.
	keepAddress bool
}

// NewSignIn returns a sign-in. A provider that a flag, a variable or the project sets is not asked for.
func NewSignIn(src config.Sources, probe Prober) *SignIn {
	s := &SignIn{files: files{src: src}, probe: probe}
	s.start()
	return s
}

// Init returns the request that the first step waits for, if there is one.
func (s *SignIn) Init() (cmd tea.Cmd) {
	cmd, s.pending = s.pending, nil
	return cmd
}

// Update implements [dialog.Dialog].
func (s *SignIn) Update(msg tea.Msg) (bool, tea.Cmd) {
	over := s.update(msg)
	return over, s.Init()
}

// View implements [dialog.Dialog].
func (s *SignIn) View(t *look.Theme, width, maxHeight int) look.Frame {
	return s.view(t, width, maxHeight)
}

func (s *SignIn) start() {
	if err := s.load(); err != nil {
		s.warn(err, s.start)
		return
	}
	if p, ok := catalog.FindProvider(s.loaded.Provider); ok && s.override(s.setting("provider")) != "" {
		s.restart = func() {}
		s.use(p)
		return
	}
	s.restart = s.start
	var items []dialog.Item
	for _, p := range providers() {
		if !p.KeyOptional {
			items = append(items, dialog.Item{Label: nameOf(p), Detail: p.DefaultModel, Value: p.ID})
		}
	}
	items = append(items,
		dialog.Item{Label: "Local server", Detail: "Ollama, llama.cpp, LM Studio or vLLM", Value: local},
		dialog.Item{Label: "Another server", Detail: "any OpenAI-compatible address", Value: compatible})
	picker := dialog.NewPicker("Welcome to Belay", items, slices.IndexFunc(items, func(item dialog.Item) bool { return item.Value == s.loaded.Provider }))
	picker.Esc, picker.Note = "leave", note("Choose who serves the model. You can change this later with /settings.")
	s.pick(picker, func(id string) {
		if p, ok := catalog.FindProvider(id); ok {
			s.use(p)
		} else {
			s.search()
		}
	}, func() {})
}

func note(message string) func(*look.Theme, int) []string {
	return func(t *look.Theme, width int) []string { return dialog.Prose(t, t.Muted, message, width) }
}

// accountFor starts from what is already set for a provider.
func (s *SignIn) accountFor(p catalog.Provider) (account, error) {
	loaded, err := s.under(p)
	if err != nil {
		return account{}, err
	}
	return account{provider: p, baseURL: loaded.BaseURL, model: loaded.Model, keepAddress: p.BaseURL == ""}, nil
}

func (s *SignIn) use(p catalog.Provider) {
	switch a, err := s.accountFor(p); {
	case err != nil:
		s.warn(err, s.start)
	case cmp.Or(a.baseURL, p.BaseURL) == "":
		s.askAddress(a, "")
	case p.KeyOptional:
		s.verify(a)
	default:
		s.askKey(a, "")
	}
}

func (s *SignIn) askAddress(a account, problem string) {
	p := &prompt{title: "Server address", problem: problem, help: "Where a server that speaks OpenAI's format listens."}
	p.field.Placeholder = "http://localhost:8000/v1"
	s.ask(p, func(address string) error {
		if u, err := url.Parse(address); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("an address is http:// or https:// and a host")
		}
		a.baseURL, a.keepAddress = address, true
		s.verify(a)
		return nil
	}, s.restart)
}

func (s *SignIn) askKey(a account, problem string) {
	p := keyPrompt(a.provider, a.baseURL)
	p.problem = problem
	s.ask(p, func(key string) error {
		if key == "" || len(key) > config.MaxKeyBytes || slices.ContainsFunc([]byte(key), func(c byte) bool { return c <= ' ' || c > '~' }) {
			return errors.New("a key is one word in ASCII, of at most 16 KiB; check what was pasted")
		}
		a.key = key
		s.verify(a)
		return nil
	}, s.restart)
}

func (s *SignIn) verify(a account) {
	s.try("Checking with "+addressOf(a.provider, a.baseURL), verifyTimeout, []account{a}, func(results []result) { s.proceed(results[0]) })
}

// proceed goes on from what a server answered.
func (s *SignIn) proceed(r result) {
	switch {
	case r.err == nil:
		s.chooseModel(r)
	case r.refused() && r.key == "":
		s.askKey(r.account, "This server needs a key.")
	case r.refused():
		s.askKey(r.account, "The key was refused. "+r.err.Error())
	default:
		s.stuck("No answer to the check", r.err, func() { s.verify(r.account) }, func() { s.chooseModel(r) })
	}
}

// stuck shows an error, and offers to try again and, unless anyway is nil, to go on regardless.
func (s *SignIn) stuck(title string, err error, again, anyway func()) {
	items := []dialog.Item{{Label: "Try again", Value: "again"}}
	if anyway != nil {
		items = append(items, dialog.Item{Label: "Save anyway", Value: "anyway"})
	}
	picker := dialog.NewPicker(title, items, 0)
	picker.Esc = "back"
	picker.Note = func(t *look.Theme, width int) []string { return marked(t, t.Bad, t.Fail, err.Error(), width) }
	s.pick(picker, func(value string) { map[string]func(){"again": again, "anyway": anyway}[value]() }, s.restart)
}

func (s *SignIn) chooseModel(r result) {
	if cmp.Or(r.model, r.provider.DefaultModel) != "" {
		s.finish(r.account, "")
		return
	}
	var items []dialog.Item
	for _, id := range r.models {
		items = append(items, dialog.Item{Label: id, Value: id})
	}
	picker := dialog.NewPicker("Model", items, 0)
	picker.Free, picker.Esc = true, "back"
	picker.Note = note("From " + addressOf(r.provider, r.baseURL) + ". Choose a model that can call tools.")
	if len(items) == 0 {
		picker.Note = note(addressOf(r.provider, r.baseURL) + " lists no model. Type the name of one.")
	}
	s.pick(picker, func(model string) { s.finish(r.account, model) }, s.restart)
}

func (s *SignIn) finish(a account, model string) {
	if err := s.save(a, model); err != nil {
		s.stuck("The sign-in was not saved", err, func() { s.finish(a, model) }, nil)
		return
	}
	s.Done = true
}

func (s *SignIn) save(a account, model string) error {
	if a.key != "" {
		if err := s.store.SetKey(a.provider, a.baseURL, a.key); err != nil {
			return err
		}
	}
	// A provider that is chosen for one run does not displace the lasting one, unless that must be
	// for a model or an address to take effect.
	if s.override(s.setting("provider")) != "" && model == "" && !a.keepAddress && s.lastingProvider() != "" {
		return nil
	}
	_, err := s.setProvider(a.provider.ID)
	if err == nil && a.keepAddress {
		_, _, err = s.store.Set("baseUrl", a.baseURL)
	}
	if err == nil && model != "" {
		_, _, err = s.store.Set("model", model)
	}
	return err
}
