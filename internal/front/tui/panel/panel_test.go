package panel

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/front/tui/look/looktest"
)

func TestMain(m *testing.M) { looktest.Main(m) }

func bare(row string) string { return looktest.Bare([]string{row}) }

func TestTheActiveTodoIsAlwaysInView(t *testing.T) {
	if rows := Todos(looktest.Colour(), nil, 80, 5); rows != nil {
		t.Errorf("an empty list has rows: %q", rows)
	}
	for active := range 10 {
		items := make([]event.TodoItem, 10)
		for i := range items {
			items[i].Content = fmt.Sprint("step ", i)
		}
		items[active].Status = event.TodoInProgress
		for maxRows := 1; maxRows < 13; maxRows++ {
			rows := Todos(looktest.Colour(), items, 40, maxRows)
			if len(rows) != min(maxRows, 11) || !strings.Contains(looktest.Bare(rows), "◉ "+items[active].Content) {
				t.Errorf("item %d in %d rows:\n%s", active, maxRows, looktest.Bare(rows))
			}
		}
	}
}

func TestStatusDropsWhatMattersLeast(t *testing.T) {
	s := Status{
		Model: "sonnet", Dir: "~/shop", Sandbox: event.Sandbox{Backend: "none"}, ContextTokens: 30, ContextWindow: 100,
		Usage: event.Usage{TotalTokens: 48_200}, Cost: event.Cost{Amount: 0.14, Known: true},
	}
	for width, want := range map[int]string{
		76: " BUILD  sonnet · ! no sandbox · 30% context · 48k tokens · $0.14      ~/shop",
		60: " BUILD  sonnet · ! no sandbox · 30% context · $0.14",
		20: " BUILD  ! no sandbox",
		5:  "BUILD",
	} {
		if got := bare(s.Row(looktest.Colour(), width)); got != want {
			t.Errorf("at %d: got %q, want %q", width, got, want)
		}
	}
}

func TestPlanModeNeverReadsAsBuildMode(t *testing.T) {
	for width := 1; width < 30; width++ {
		for _, s := range []Status{{Plan: true}, {Plan: true, ToBuild: true}} {
			if got := strings.TrimSpace(bare(s.Row(looktest.Colour(), width))); !strings.HasPrefix(got, "P") || s.ToBuild && width > 2 && !strings.Contains(got, "→") {
				t.Errorf("%+v at %d: %q", s, width, got)
			}
		}
	}
}

func TestOnlyAnActivityThatIsNotStillMoves(t *testing.T) {
	for _, still := range []bool{true, false} {
		first := Activity{Verb: "Working", Still: still}
		later := Activity{Verb: "Working", Still: still, Frame: 3, Elapsed: time.Minute}
		if same := first.Row(looktest.Colour(), 40) == later.Row(looktest.Colour(), 40); same != still {
			t.Errorf("still is %v, and same is %v", still, same)
		}
	}
}

func TestWelcomeKeepsTheEndOfALongFolder(t *testing.T) {
	got := looktest.Bare(Welcome{Dir: "/a/very/long/way/down/to/the/shop"}.Rows(looktest.Colour(), 32))
	if !strings.Contains(got, "…/to/the/shop") || strings.Contains(got, "commands") {
		t.Errorf("got\n%s", got)
	}
}

func TestEveryPanelFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		theme, width, s := looktest.Theme(t), looktest.Width(t), looktest.Text(t, "/")
		sandbox := event.Sandbox{Backend: s}
		rows := Welcome{s, s, s, s, s, sandbox}.Rows(theme, width)
		rows = append(rows, Todos(theme, []event.TodoItem{{Content: s}}, width, rapid.IntRange(0, 3).Draw(t, "rows"))...)
		rows = append(rows, Activity{Verb: s, Hint: s, Elapsed: time.Hour}.Row(theme, width),
			Status{ToBuild: true, Model: s, Thinking: s, Dir: s, Profile: s, Sandbox: sandbox}.Row(theme, width))
		looktest.Check(t, theme, rows, width)
	})
}
