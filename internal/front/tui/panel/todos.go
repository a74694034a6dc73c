// Package panel draws the small parts of the screen around the transcript.
package panel

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/front/tui/look"
)

// Todos returns at most maxRows rows of a todo list, with the active item among them.
func Todos(t *look.Theme, items []event.TodoItem, width, maxRows int) []string {
	if len(items) == 0 || maxRows < 1 {
		return nil
	}
	todo := event.NewTodo(items)
	active := todo.ActiveIndex
	if active < 0 {
		active = slices.IndexFunc(items, func(item event.TodoItem) bool { return item.Status != event.TodoCompleted })
	}
	if active < 0 {
		active = len(items) - 1
	}
	title := t.Bold.Paint("Todos") + t.Muted.Paint(fmt.Sprintf(" %d/%d", todo.Done, todo.Total))
	if maxRows == 1 {
		return []string{t.Clip(title+" "+todoRow(t, items[active], width), width)}
	}
	// What is to come matters more than what is done, so the active item stays near the top.
	shown := min(len(items), maxRows-1)
	first := min(max(active-min(1, (shown-1)/2), 0), len(items)-shown)
	if hidden := len(items) - shown; hidden > 0 {
		title = t.Facts(title, t.Muted.Paint(fmt.Sprintf("%d not shown", hidden)))
	}
	rows := []string{title}
	for _, item := range items[first : first+shown] {
		rows = append(rows, "  "+todoRow(t, item, width))
	}
	return t.Fit(rows, width)
}

func todoRow(t *look.Theme, item event.TodoItem, width int) string {
	content := t.Line(item.Content, width)
	switch item.Status {
	case event.TodoCompleted:
		return t.Good.Paint(t.Done) + " " + t.Muted.Paint(content)
	case event.TodoInProgress:
		return t.Accent.Paint(t.Active) + " " + t.Bold.Paint(content)
	}
	return t.Muted.Paint(t.Open) + " " + content
}
