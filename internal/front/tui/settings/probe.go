package settings

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/dialog"
	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/sys/text"
)

const (
	verifyTimeout = 15 * time.Second
	searchTimeout = 5 * time.Second
)

// Prober tries keys and servers with requests that cost nothing.
type Prober interface {
	// Models lists the models that a key may use at baseURL, which is empty for the provider's own
	// address. A refused key is an [llm.Error] of the kind [llm.FailAuth].
	Models(ctx context.Context, p catalog.Provider, baseURL, key string) ([]string, error)
	// Local returns the local servers to look for, each a provider with the address to try.
	Local() []catalog.Provider
}

// result is what a server answered.
type result struct {
	account
	models []string
	err    error
}

func (r result) refused() bool {
	e, ok := errors.AsType[*llm.Error](r.err)
	return ok && e.Kind == llm.FailAuth
}

// wait is on show until its results come, or the person gives up.
type wait struct {
	what    string
	results []result
}

// answered is the message that ends a wait. One for an earlier wait is ignored.
type answered struct {
	wait    *wait
	results []result
}

func (w *wait) Update(msg tea.Msg) (bool, tea.Cmd) {
	if a, ok := msg.(answered); ok && a.wait == w {
		w.results = a.results
		return true, nil
	}
	return dialog.KeyName(msg) == "esc", nil
}

func (w *wait) View(t *look.Theme, width, maxHeight int) look.Frame {
	panel := dialog.Panel{Title: "Signing in", Color: t.Accent, Keys: []string{"esc", "back"}}
	inner, _ := panel.Room(t, width, maxHeight)
	panel.Body = t.Wrap(w.what+t.Ellipsis, inner)
	return panel.View(t, width, maxHeight)
}

// try asks for the models of each account at once, in the background.
func (s *SignIn) try(what string, limit time.Duration, accounts []account, then func([]result)) {
	w, probe := &wait{what: what}, s.probe
	ctx, cancel := context.WithTimeoutCause(context.Background(), limit, fmt.Errorf("there was no answer within %s", limit))
	s.pending = func() tea.Msg {
		results := make([]result, len(accounts))
		var all sync.WaitGroup
		for i, a := range accounts {
			all.Go(func() {
				models, err := probe.Models(ctx, a.provider, a.baseURL, a.key)
				results[i] = result{a, models, err}
			})
		}
		all.Wait()
		return answered{w, results}
	}
	s.show(w, func() {
		if cancel(); w.results == nil {
			s.restart()
		} else {
			then(w.results)
		}
	})
}

// search looks for local servers. If an address is set, it is the only one that is tried.
func (s *SignIn) search() {
	p, _ := catalog.FindProvider(compatible)
	if set, ok := catalog.FindProvider(s.loaded.Provider); ok && set.KeyOptional && s.loaded.BaseURL != "" {
		p = set
	}
	other, err := s.accountFor(p)
	if err != nil || other.baseURL != "" {
		s.use(p)
		return
	}
	var accounts []account
	for _, server := range s.probe.Local() {
		a := account{baseURL: server.BaseURL}
		a.provider, _ = catalog.FindProvider(server.ID)
		a.keepAddress = a.baseURL != a.provider.BaseURL
		accounts = append(accounts, a)
	}
	s.try("Looking for a server on this machine", searchTimeout, accounts, func(results []result) {
		found := slices.DeleteFunc(results, func(r result) bool { return r.err != nil && !r.refused() })
		if len(found) == 0 {
			s.askAddress(other, "No local server answered. Start one and look again, or give its address.")
		} else {
			s.chooseServer(found)
		}
	})
}

// chooseServer asks even if there is only one, because whatever listens on a port gets the person's code.
func (s *SignIn) chooseServer(found []result) {
	var items []dialog.Item
	for i, r := range found {
		offer := text.Count(len(r.models), "model")
		if r.refused() {
			offer = "needs a key"
		}
		items = append(items, dialog.Item{Label: nameOf(r.provider), Detail: addressOf(r.provider, r.baseURL) + ", " + offer, Value: strconv.Itoa(i)})
	}
	picker := dialog.NewPicker("Local servers", items, 0)
	picker.Esc = "back"
	s.pick(picker, func(value string) {
		i, _ := strconv.Atoi(value)
		s.proceed(found[i])
	}, s.restart)
}
