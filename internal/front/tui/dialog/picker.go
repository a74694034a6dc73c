package dialog

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/editor"
	"github.com/belay/belay/internal/front/tui/fuzzy"
	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/sys/text"
)

const (
	pickerRows = 14
	fewItems   = 2    // so few that the filter shows only once it is used
	maxQuery   = 4096 // bytes; a longer filter matches nothing
	typedItem  = -1   // among the matches, the filter's own text
)

// Item is an entry of a [Picker].
type Item struct{ Label, Detail, Value string }

// Picker has the person choose from a list, which typing narrows.
type Picker struct {
	Chosen *Item // nil if the person canceled
	// Free offers the typed text too, after the matches, as an item whose label and value it is.
	Free bool
	// Note, if set, returns rows to go under the list.
	Note func(t *look.Theme, width int) []string
	// Enter and Esc are what the hints call these keys.
	Enter, Esc string

	title   string
	items   []Item
	index   fuzzy.Index
	filter  editor.Editor
	matches []int
	at, top int
	page    int

	measured        *look.Theme
	labels, details int // the widest of each
}

// NewPicker returns a picker that points at items[current], or else at the first.
func NewPicker(title string, items []Item, current int) *Picker {
	p := &Picker{title: title, Enter: "choose", Esc: "cancel", filter: editor.Editor{OneLine: true}}
	if p.SetItems(items); current > 0 && current < len(items) {
		p.at = current
	}
	return p
}

// SetItems replaces the list. It keeps the filter, and the pointer on an item of the same value.
func (p *Picker) SetItems(items []Item) {
	before, pointed := p.Current()
	p.items, p.index, p.measured = items, fuzzy.Index{}, nil
	for _, item := range items {
		p.index.Add(item.Label, item.Detail)
	}
	p.match()
	if pointed {
		p.at = max(slices.IndexFunc(p.matches, func(i int) bool { return p.item(i).Value == before.Value }), 0)
	}
}

// Current returns the item that the pointer is on, if there is one.
func (p *Picker) Current() (Item, bool) {
	if len(p.matches) == 0 {
		return Item{}, false
	}
	return p.item(p.matches[p.at]), true
}

func (p *Picker) query() string { return strings.TrimSpace(p.filter.Text()) }

func (p *Picker) item(i int) Item {
	if i == typedItem {
		return Item{Label: p.query(), Detail: "as typed", Value: p.query()}
	}
	return p.items[i]
}

func (p *Picker) match() {
	query := p.query()
	if p.matches, p.at = nil, 0; len(query) > maxQuery {
		return
	}
	p.matches = p.index.Find(query)
	if p.Free && query != "" && !slices.ContainsFunc(p.matches, func(i int) bool { return p.items[i].Label == query }) {
		p.matches = append(p.matches, typedItem)
	}
}

// Update implements [Dialog].
func (p *Picker) Update(msg tea.Msg) (bool, tea.Cmd) {
	last := max(len(p.matches)-1, 0)
	if wheel, ok := msg.(tea.MouseWheelMsg); ok {
		p.at += wheelStep(wheel)
	}
	switch KeyName(msg) {
	case "esc":
		p.Chosen = nil
		return true, nil
	case "enter":
		item, ok := p.Current()
		if ok {
			p.Chosen = &item
		}
		return ok, nil
	case "up", "shift+up":
		p.at = (p.at + last) % (last + 1)
	case "down", "shift+down", "tab":
		p.at = (p.at + 1) % (last + 1)
	case "pgup":
		p.at -= max(p.page, 1)
	case "pgdown":
		p.at += max(p.page, 1)
	default:
		before := p.query()
		if p.filter.Update(msg); p.query() != before {
			p.match()
		}
	}
	p.at = min(max(p.at, 0), last)
	return false, nil
}

// View implements [Dialog]. Its height does not change as the list narrows.
func (p *Picker) View(t *look.Theme, width, maxHeight int) look.Frame {
	if p.filter.Placeholder = "Type to filter"; p.Free {
		p.filter.Placeholder = "Type to filter, or name another"
	}
	return Panel{
		Title: p.title, Color: t.Accent, Keys: []string{t.UpDown, "move", "enter", p.Enter, "esc", p.Esc},
		Controls: func(width, height int) look.Frame { return p.controls(t, width, height) },
	}.View(t, width, maxHeight)
}

func (p *Picker) controls(t *look.Theme, width, height int) look.Frame {
	var f look.Frame
	if height > 1 && (len(p.items) > fewItems || p.Free || p.filter.Text() != "") {
		f = Field(t, t.Muted.Paint("/ "), &p.filter, width, 1)
	}
	height -= len(f.Rows)
	need := max(len(p.items), 1)
	if p.Free {
		need = len(p.items) + 1
	}
	var note []string
	if p.Note != nil {
		note = append([]string{""}, p.Note(t, width)...)
		note = note[:min(len(note), max(height-min(need, 3), 0))]
	}
	f.Add(p.list(t, width, min(need, pickerRows+1, height-len(note)))...)
	f.Add(note...)
	return f
}

// list returns exactly height rows. If there are more matches, the last row counts them.
func (p *Picker) list(t *look.Theme, width, height int) []string {
	rows := make([]string, height)
	if p.page = height; len(p.matches) > height && height > 1 {
		p.page--
		rows[p.page] = t.Muted.Paint(fmt.Sprintf("  %d of %d", p.at+1, len(p.matches)))
	}
	if len(p.matches) == 0 {
		rows[0] = t.Muted.Paint("  Nothing matches")
		if p.query() == "" {
			rows[0] = t.Muted.Paint("  Nothing is listed")
		}
	}
	p.top = max(min(max(p.top, p.at-p.page+1), p.at, len(p.matches)-p.page), 0)
	width -= 2
	column := p.column(t, width)
	for i := p.top; i < min(p.top+p.page, len(p.matches)); i++ {
		item, pointer, label, detail := p.item(p.matches[i]), " ", look.Style(""), t.Muted
		if i == p.at {
			pointer, label, detail = t.Pointer, t.Selected, ""
		}
		cells := column
		if p.matches[i] == typedItem {
			cells = min(max(column, t.Width(text.Head(item.Label, maxQuery))), width-2-len(item.Detail))
		}
		row := t.Pad(fuzzy.Mark(t.Bold.With(t.Underline), t.Line(item.Label, cells), p.query()), cells)
		if rows[i-p.top] = label.Paint(pointer + " " + row); item.Detail != "" {
			rows[i-p.top] += "  " + detail.Paint(t.Line(item.Detail, width-cells-2))
		}
	}
	return rows
}

// column returns the width of the labels, which give way to the details only beyond three fifths of a row.
func (p *Picker) column(t *look.Theme, width int) int {
	if p.measured != t {
		p.measured, p.labels, p.details = t, 0, 0
		for _, item := range p.items {
			p.labels, p.details = max(p.labels, t.Width(text.Head(item.Label, maxQuery))), max(p.details, t.Width(text.Head(item.Detail, maxQuery)))
		}
	}
	if p.details == 0 {
		return min(p.labels, width)
	}
	return min(p.labels, max(width-p.details-2, width*3/5))
}
