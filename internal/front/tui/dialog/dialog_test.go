package dialog

import (
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/inputtest"
	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/guard/approval"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/tools/plan"
)

// press feeds keys, and reports whether the last of them, and no other, ended the dialog.
func press(d Dialog, script string) bool {
	keys := inputtest.Keys(script)
	for i, key := range keys {
		if done, _ := d.Update(key); done {
			return i == len(keys)-1
		}
	}
	return false
}

// readAll pages through a dialog, checks that some texts stay in view, and returns every page.
func readAll(t *testing.T, d Dialog, width, height int, pinned ...string) string {
	t.Helper()
	var all strings.Builder
	for last := ""; ; press(d, "<pgdown>") {
		screen := inputtest.Screen(d.View, width, height)
		if inputtest.Shows(t, screen, pinned...); screen == last {
			return all.String()
		}
		all.WriteString(screen)
		last = screen
	}
}

func numbered(format string, n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf(format, i))
	}
	return lines
}

func hostile() map[string]Dialog {
	const h = inputtest.Hostile
	decision := policy.Decision{Reason: h, Scopes: []string{h}, Widening: policy.Widening{Hosts: []string{h}}}
	option := plan.Option{Label: h, Description: h, Recommended: true}
	free := NewPicker(h, []Item{{h, h, h}, {}}, 7)
	free.Free = true
	return map[string]Dialog{
		"command":   NewApproval(approval.Request{Action: policy.Action{Tool: h, Command: h}, Decision: decision}),
		"diff":      NewApproval(approval.Request{Diff: "@@ -1 +1 @@\n-" + h + "\n+b\n", Decision: policy.Decision{Widening: policy.Widening{Outside: true}}}),
		"arguments": NewApproval(approval.Request{Input: []byte(`{"a\u001b[2J\n":"b\u0007","":[1]}`)}),
		"questions": NewQuestions([]plan.Question{{Header: h, Question: h, Options: []plan.Option{option, {Label: "b"}}}}),
		"review":    NewReview(plan.Plan{Title: h, Summary: h, Checks: []string{h}}, false),
		"picker":    free,
		"empty":     NewPicker("", nil, -1),
		"confirm":   NewConfirm(h, h),
		"pager":     NewPager(h, func(t *look.Theme, width int) []string { return t.Wrap(h, width) }),
	}
}

func TestDialogsFitAnySize(t *testing.T) {
	for name, d := range hostile() {
		t.Run(name, func(t *testing.T) {
			inputtest.Fits(t, d.View)
			press(d, "<pgdown>rf漢字<ctrl+j>b<ctrl+j>c") // opens whatever field it has
			inputtest.Fits(t, d.View)
			press(d, "<enter>")
			inputtest.Fits(t, d.View)
		})
	}
}

func TestPasteAnswersNothing(t *testing.T) {
	for name, d := range hostile() {
		before := inputtest.Screen(d.View, 80, 24)
		for _, pasted := range []string{"y", "a", "1", "q", "\r", "y\n", "enter", "esc"} {
			if done, _ := d.Update(tea.PasteMsg{Content: pasted}); done {
				t.Errorf("pasting %q ended the %s dialog", pasted, name)
			}
		}
		if _, filters := d.(*Picker); !filters && inputtest.Screen(d.View, 80, 24) != before {
			t.Errorf("a paste changed the %s dialog", name)
		}
	}
}

func TestConfirmIsNoUnlessToldYes(t *testing.T) {
	for script, want := range map[string]bool{"y": true, "Y": true, "<up><enter>": true, "<enter>": false, "n": false, "<up><esc>": false} {
		if c := NewConfirm("Sure?", ""); !press(c, script) || c.Yes != want {
			t.Errorf("%s gives %v", script, c.Yes)
		}
	}
}

func TestPagerScrollsAndRendersOnce(t *testing.T) {
	renders, theme := 0, look.New(look.Options{})
	p := NewPager("Log", func(*look.Theme, int) []string {
		renders++
		return numbered("row %d.", 100)
	})
	screen := func() string { return strings.Join(p.View(theme, 40, 12).Rows, "\n") }
	inputtest.Shows(t, screen(), "row 0.", "93 more below")
	p.Update(tea.MouseWheelMsg{Button: tea.MouseWheelDown})
	press(p, "<shift+down><down>")
	inputtest.Shows(t, screen(), "88 more below")
	press(p, "<end><down>")
	inputtest.Shows(t, screen(), "row 99.", "93 more above")
	if !press(p, "q") || renders != 1 {
		t.Errorf("it rendered %d times", renders)
	}
}

func TestPickerChooses(t *testing.T) {
	items := []Item{{"warm", "orange", "w"}, {"cool", "blue", "c"}, {"light", "", "l"}}
	for _, test := range []struct {
		script, want string
		free         bool
	}{
		{"<enter>", "c", false},
		{"<down><down><enter>", "w", false},
		{"<pgdown><pgdown><enter>", "l", false},
		{"lgt<enter>", "l", false},
		{"orange<enter>", "w", false},
		{"zz<enter><ctrl+u><enter>", "w", false},
		{"zz<enter>", "zz", true},
		{"coo<down><enter>", "coo", true},
		{"cool<down><enter>", "c", true},
		{"<esc>", "", true},
	} {
		p, got := NewPicker("Theme", items, 1), ""
		p.Free = test.free
		done := press(p, test.script)
		if p.Chosen != nil {
			got = p.Chosen.Value
		}
		if !done || got != test.want {
			t.Errorf("%s chooses %q, want %q", test.script, got, test.want)
		}
	}
}

func manyItems() (items []Item) {
	for _, label := range numbered("fix the failing test in package %d", 10_000) {
		items = append(items, Item{Label: label, Detail: "2 hours ago"})
	}
	return items
}

func TestPickerShowsTheCurrentOfMany(t *testing.T) {
	inputtest.Shows(t, inputtest.Screen(NewPicker("Resume", manyItems(), 5000).View, 80, 24), "❯ fix the failing test in package 5000", "5001 of 10000")
}

func BenchmarkKeyAmong10000Items(b *testing.B) {
	p, theme := NewPicker("Resume", manyItems(), 0), look.New(look.Options{})
	press(p, "fail pkg")
	for i := 0; b.Loop(); i++ {
		press(p, []string{"9", "<backspace>"}[i%2])
		p.View(theme, 80, 24)
	}
}
