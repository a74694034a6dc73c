package composer

import (
	"fmt"
	"image"
	"strings"

	"github.com/belay/belay/internal/front/tui/fuzzy"
	"github.com/belay/belay/internal/front/tui/look"
)

const (
	popupRows   = 8
	gutter      = 2  // the pointer and a space
	minBoxWidth = 12 // below which a border would take more than it leaves
)

// View draws the draft, with the popup above it so that the draft stays still as the popup changes.
func (c *Composer) View(t *look.Theme, width, maxHeight int) look.Frame {
	if width < 1 || maxHeight < 1 {
		return look.Frame{}
	}
	boxed, least := maxHeight >= 3 && width >= minBoxWidth, 1
	if boxed {
		least = 3
	}
	f := look.Frame{Rows: t.Fit(c.above(t, width, maxHeight-least), width)}
	height := maxHeight - len(f.Rows)
	if !boxed {
		f.Attach(c.draft(t, width, height))
		return f
	}
	draft := c.draft(t, width-look.BoxSides, height-2)
	border, _ := c.colors(t)
	f.Attach(t.Box(border, c.title(t, len(draft.Rows)), draft, width))
	return f
}

func (c *Composer) colors(t *look.Theme) (border, pointer look.Style) {
	switch {
	case c.shell():
		return t.Warn, t.Warn
	case c.state.Plan:
		return t.Plan, t.Plan
	}
	return t.Faint, t.Accent
}

func (c *Composer) draft(t *look.Theme, width, height int) look.Frame {
	if width <= 2*gutter {
		return c.editor.View(t, width, height)
	}
	f := c.editor.View(t, width-gutter, height)
	_, color := c.colors(t)
	if c.shell() {
		for i, row := range f.Rows {
			f.Rows[i] = t.Code.Paint(row)
		}
	}
	if args := c.arguments(); args != "" && len(f.Rows) == 1 {
		f.Rows[0] += t.Muted.Paint(t.Line(args, width-gutter-t.Width(f.Rows[0])))
	}
	return look.Frame{Rows: t.Hang(color.Paint(t.Pointer)+" ", f.Rows), Cursor: new(f.Cursor.Add(image.Pt(gutter, 0)))}
}

// arguments returns what the drafted command takes, until the person starts to type it.
func (c *Composer) arguments() string {
	if draft := c.Text(); strings.HasPrefix(draft, "/") && strings.IndexByte(draft, ' ') == len(draft)-1 && c.options.Commands != nil {
		for _, command := range c.options.Commands() {
			if command.Name == draft[1:len(draft)-1] {
				return command.Args
			}
		}
	}
	return ""
}

// title says what the draft is, and how much of it is out of view.
func (c *Composer) title(t *look.Theme, shown int) string {
	var parts []string
	if c.shell() {
		parts = append(parts, t.Warn.Paint("shell command"))
	}
	if top, rows := c.editor.Top(), c.editor.Rows(); rows > shown {
		parts = append(parts, t.Muted.Paint(fmt.Sprintf("rows %d-%d of %d", top+1, top+shown, rows)))
	}
	return t.Facts(parts...)
}

// above returns at most height rows: the popup, or why a paste was refused.
func (c *Composer) above(t *look.Theme, width, height int) []string {
	var rows []string
	switch problem := c.editor.Problem(); {
	case problem != "":
		for _, row := range t.Wrap(problem, width) {
			rows = append(rows, t.Bad.Paint(row))
		}
	case !c.popup.open():
	case c.popup.list == nil:
		rows = []string{t.Muted.Paint("    Looking for files" + t.Ellipsis)}
	default:
		rows = c.popup.view(t, width, height)
	}
	return rows[:min(len(rows), height)]
}

func (p *popup) view(t *look.Theme, width, height int) []string {
	shown := min(len(p.matches), popupRows, height)
	if shown < len(p.matches) && shown == height && height > 2 {
		shown-- // for the count
	}
	p.top = max(min(max(p.top, p.at-shown+1), p.at, len(p.matches)-shown), 0)
	const indent = look.BoxSides/2 + gutter // lines the entries up with the draft
	width -= indent + 1
	column := p.column(t, width)

	var rows []string
	for i := p.top; i < p.top+shown; i++ {
		e, pointer, name, help := p.list.entries[p.matches[i]], " ", look.Style(""), t.Muted
		if i == p.at {
			pointer, name, help = t.Pointer, t.Selected, ""
		}
		row := name.Paint(fuzzy.Mark(t.Bold.With(t.Underline), p.label(t, e, column), p.query))
		if p.sigil == '/' {
			if args := t.Line(e.args, column); t.Width(row)+1+t.Width(args) <= column {
				row += " " + t.Muted.Paint(args)
			}
			row = t.Pad(row, column) + "  " + help.Paint(t.Line(e.help, width-column-2))
		}
		rows = append(rows, "  "+name.Paint(pointer)+" "+row)
	}
	if shown < len(p.matches) {
		rows = append(rows, t.Muted.Paint(fmt.Sprintf("%*s%d of %d", indent, "", p.at+1, len(p.matches))))
	}
	return rows
}

// column returns the width of the names. Commands give up their arguments before their help.
func (p *popup) column(t *look.Theme, width int) int {
	if p.sigil == '@' {
		return width
	}
	names, withArgs := 0, 0
	for _, i := range p.matches {
		e := p.list.entries[i]
		names, withArgs = max(names, 1+t.Width(e.name)), max(withArgs, t.Width(strings.TrimSpace("/"+e.name+" "+e.args)))
	}
	return min(max(names, min(withArgs, width/3)), width*2/3)
}

// label fits a name in width cells. A path loses its start, which says the least.
func (p *popup) label(t *look.Theme, e entry, width int) string {
	if p.sigil == '/' {
		return t.Line("/"+e.name, width)
	}
	path := look.Plain(e.name)
	if extra := t.Width(path) - width; extra > 0 {
		path = t.Ellipsis + t.Method.TruncateLeft(path, extra+t.Width(t.Ellipsis)+1, "")
	}
	return path
}
