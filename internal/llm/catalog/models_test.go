package catalog

import (
	"reflect"
	"testing"
)

func TestEveryModelIsFoundAndPricedSensibly(t *testing.T) {
	for _, m := range Models() {
		if found, ok := Lookup(m.Provider, m.ID); !ok || !found.Known() || !reflect.DeepEqual(found, m) {
			t.Errorf("listed %+v, found %+v", m, found)
		}
		if _, ok := FindProvider(m.Provider); !ok {
			t.Errorf("%s has the unknown provider %s", m.ID, m.Provider)
		}
		if p := m.Price; p != nil && (p.CacheRead > p.Input || p.CacheWrite < p.Input || p.Input > 0 && p.CacheRead <= 0) {
			t.Errorf("%s costs %+v", m.ID, p)
		}
	}
}

func TestHostedDefaultsHaveAPriceAndAWindow(t *testing.T) {
	for _, p := range Providers() {
		if m, _ := Lookup(p.ID, p.DefaultModel); !p.KeyOptional && (m.Price == nil || m.ContextWindow == 0) {
			t.Errorf("the default of %s is %+v", p.ID, m)
		}
	}
}

func TestUndatedAliasMatchesItsRelease(t *testing.T) {
	want, _ := Lookup("anthropic", "claude-sonnet-4-5-20250929")
	want.ID = "claude-sonnet-4-5"
	if got, ok := Lookup("anthropic", want.ID); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestUnknownModelIsNeverGivenANeighboursPrice(t *testing.T) {
	for _, want := range []Model{
		{Provider: "anthropic", ID: "claude-sonnet-4"},
		{Provider: "anthropic", ID: ""},
		{Provider: "openai", ID: "gpt-5.5-turbo"},
		{Provider: "openai", ID: "o3\to3"},
		{Provider: "openai-compatible", ID: "gpt-5.5"},
	} {
		if got, ok := Lookup(want.Provider, want.ID); ok || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func BenchmarkLookupMiss(b *testing.B) {
	for b.Loop() {
		Lookup("openrouter", "no/such-model")
	}
}
