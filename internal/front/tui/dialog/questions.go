package dialog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/editor"
	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/tools/plan"
)

// Questions puts the model's questions one at a time, and then shows the answers for review.
type Questions struct {
	Answers []string // nil if the person canceled

	pages  []question
	at     int // len(pages) for the review
	scroll Scroll
}

// question has a choice for each option, and a last one that is a field for the person's own words.
type question struct {
	plan.Question
	menu menu
	own  editor.Editor
}

// NewQuestions returns a dialog with each recommendation selected.
func NewQuestions(questions []plan.Question) *Questions {
	d := &Questions{}
	for _, asked := range questions {
		q := question{Question: asked, own: editor.Editor{Placeholder: "Type your own answer"}}
		for i := range len(asked.Options) + 1 {
			q.menu.choices = append(q.menu.choices, choice{key: strconv.Itoa(i + 1)})
		}
		q.menu.at = max(slices.IndexFunc(asked.Options, func(o plan.Option) bool { return o.Recommended }), 0)
		d.pages = append(d.pages, q)
	}
	return d
}

// Update implements [Dialog].
func (d *Questions) Update(msg tea.Msg) (bool, tea.Cmd) {
	switch name := KeyName(msg); {
	case d.scroll.Update(msg):
	case name == "esc":
		return true, nil
	case name == "left" && !d.inText():
		d.turn(-1)
	case d.at < len(d.pages):
		q := &d.pages[d.at]
		if before := q.menu.at; q.update(msg) {
			d.turn(1)
		} else if q.menu.at != before {
			d.scroll = Scroll{}
		}
	case name == "enter":
		d.Answers = make([]string, len(d.pages))
		for i := range d.pages {
			d.Answers[i] = d.pages[i].answer()
		}
		return true, nil
	default:
		d.scroll.browse(msg)
	}
	return false, nil
}

func (d *Questions) turn(by int) { d.at, d.scroll = max(d.at+by, 0), Scroll{} }

// inText reports whether Left has text to move through.
func (d *Questions) inText() bool {
	return d.at < len(d.pages) && d.pages[d.at].writing() && d.pages[d.at].own.Cursor() > 0
}

func (q *question) writing() bool { return q.menu.at == len(q.Options) }

func (q *question) answer() string {
	if q.writing() {
		return strings.TrimSpace(q.own.Text())
	}
	return q.Options[q.menu.at].Label
}

// update reports whether the question has been answered.
func (q *question) update(msg tea.Msg) bool {
	name := KeyName(msg)
	key, _ := msg.(tea.KeyPressMsg)
	switch {
	case !q.writing():
		if q.menu.press(name) != "" {
			return !q.writing()
		}
		// Words that are typed over the options are an answer, which Enter must not pass over.
		if strings.TrimSpace(editor.Typed(key)) != "" {
			q.menu.at = len(q.Options)
			q.own.Update(key)
		}
	case name == "enter":
		return q.answer() != ""
	case name == "up" && !q.own.Up(), name == "down" && !q.own.Down():
		q.menu.press(name)
	case name != "up" && name != "down":
		q.own.Update(msg)
	}
	return false
}

// View implements [Dialog].
func (d *Questions) View(t *look.Theme, width, maxHeight int) look.Frame {
	p := Panel{Title: "Review your answers", Color: t.Plan, Scroll: &d.scroll, Keys: []string{"enter", "send"}}
	if d.at < len(d.pages) {
		p.Title, p.Keys = fmt.Sprintf("Question %d of %d", d.at+1, len(d.pages)), []string{t.UpDown, "move", "enter", "choose"}
		if header := d.pages[d.at].Header; header != "" {
			p.Title += " " + t.Sep + " " + header
		}
	}
	if d.at > 0 {
		p.Keys = append(p.Keys, t.Left, "back")
	}
	p.Keys = append(p.Keys, "esc", "cancel")

	inner, room := p.Room(t, width, maxHeight)
	if d.at < len(d.pages) {
		d.pages[d.at].fill(&p, t, inner, room)
	} else if p.Body = d.review(t, inner, false); len(p.Body) > room {
		p.Body = d.review(t, inner, true)
	}
	return p.View(t, width, maxHeight)
}

// review lists the answers, under questions that are cut to a row if brief is set.
func (d *Questions) review(t *look.Theme, width int, brief bool) (rows []string) {
	for i := range d.pages {
		q := &d.pages[i]
		if brief {
			rows = append(rows, t.Muted.Paint(t.Line(cmp.Or(q.Header, q.Question.Question), width)))
		} else {
			rows = append(rows, Prose(t, t.Muted, q.Question.Question, width)...)
		}
		rows = append(rows, t.Hang(t.Good.Paint(t.Pass)+" ", Prose(t, t.Bold, q.answer(), width-2))...)
	}
	return rows
}
