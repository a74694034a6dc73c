// Package tui is the interactive front: it renders a run's events, and puts its questions to a person.
//
// The model in this package only joins components, each of which has a package and a state of its
// own. All that can be slow is a task: it runs on another goroutine, one at a time, and changes the
// model only by posting steps for the UI's goroutine to take.
package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/app"
	"github.com/belay/belay/internal/llm"
	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/sys/fault"
)

// Options is what the command line asks of the UI.
type Options struct {
	// App lacks its settings and folder, which the UI loads from Sources, and loads again as they change.
	App     app.Options
	Sources config.Sources
	Prompt  string      // to send at once
	Images  []llm.Image // for the first prompt

	In      io.Reader
	Out     io.Writer
	NoColor bool
	// Report returns what the command line would say on a topic.
	Report func(context.Context, Topic, config.Sources, app.Options) (string, error)
}

// Topic is something that the UI shows in the command line's words.
type Topic string

// The topics.
const (
	Permissions Topic = "Permissions"
	Servers     Topic = "MCP servers"
	Logs        Topic = "Log"
)

// ErrInterrupted says that a SIGINT ended the UI.
var ErrInterrupted = tea.ErrInterrupted

// Run shows the UI until the person leaves or ctx is done. It restores the terminal, ends any run in
// order and closes the session.
func Run(ctx context.Context, o Options) error {
	m, err := newModel(ctx, o)
	if err != nil {
		return err
	}
	err = m.screen.show(ctx, m)
	m.shutDown()
	if err == nil && m.failure == nil {
		m.leave(o.Out)
	}
	return errors.Join(m.failure, err)
}

// show runs a program on the terminal.
func (s *screen) show(ctx context.Context, m tea.Model) error {
	p := tea.NewProgram(m, tea.WithInput(s.in), tea.WithOutput(s.out), tea.WithEnvironment(s.environ),
		tea.WithColorProfile(s.theme.Profile), tea.WithFPS(120), tea.WithFilter(s.scrollback.filter))
	defer context.AfterFunc(ctx, p.Quit)()
	_, err := p.Run()
	switch {
	case errors.Is(err, tea.ErrProgramPanic):
		return fault.New("internal", "the UI crashed, as shown above; nothing is lost, and `belay -c` goes on with the session")
	case err != nil && !errors.Is(err, ErrInterrupted):
		return fault.New("terminal_failed", "the terminal cannot be used (%w); try `belay exec`", err)
	}
	return err
}

// leave prints what should stay on the screen.
func (m *model) leave(out io.Writer) {
	t, width := m.theme, m.width
	var rows []string
	switch {
	case !m.full:
		rows = append(m.scrollback.rows, m.transcript.Flush(t, width)...)
	case m.settings.UI.ExitTranscript:
		rows = m.transcript.Summary(t, width)
	default:
		return
	}
	if m.info.Begun && m.info.Journal != "" {
		rows = append(rows, "", t.Muted.Paint("To go on: ")+"belay --resume "+m.info.Session)
	}
	if len(rows) > 0 {
		fmt.Fprintln(out, strings.Join(rows, "\n"))
	}
}
