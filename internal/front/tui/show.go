package tui

import (
	"context"
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/belay/belay/internal/front/tui/dialog"
	"github.com/belay/belay/internal/front/tui/diffview"
	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/sys/text"
)

const maxDiffBytes = 2 << 20

func (m *model) diff(string) (tea.Cmd, error) {
	a := m.app
	return m.start("Comparing", func(ctx context.Context) step {
		patch, err := a.Diff(ctx)
		if err != nil {
			return m.failed(err)
		}
		return func() tea.Cmd {
			title := "Changes since this session began"
			if len(patch) > maxDiffBytes {
				title, patch = "The first 2 MiB of the changes", text.Head(patch, maxDiffBytes)
			}
			if patch == "" {
				m.say("This session has changed no file.")
				return nil
			}
			m.overlays.open(dialog.NewPager(title, func(t *look.Theme, width int) []string { return diffview.Render(t, patch, width) }), nil)
			return nil
		}
	}), nil
}

// reporting returns the command for a topic. It reads only files, so it needs no task, and works during one.
func reporting(topic Topic) func(*model, string) (tea.Cmd, error) {
	return func(m *model, _ string) (tea.Cmd, error) {
		if m.app == nil {
			return nil, errNoSession
		}
		src, o := m.sources(m.choices), m.appOptions(m.choices, m.settings)
		o.Session.ID = m.info.Session
		mode, grants := m.mode.String(), m.info.Grants
		return func() tea.Msg {
			report, err := m.options.Report(m.ctx, topic, src, o)
			if err != nil {
				return m.failed(err)
			}
			lines := strings.Split(strings.TrimRight(report, "\n"), "\n")
			switch {
			case topic == Logs:
				slices.Reverse(lines)
			case topic == Permissions && len(grants) > 0:
				lines = append([]string{mode, "Allowed for this session: " + strings.Join(grants, ", "), ""}, lines...)
			case topic == Permissions:
				lines = append([]string{mode, ""}, lines...)
			}
			return step(func() tea.Cmd {
				m.overlays.open(dialog.NewPager(string(topic), func(t *look.Theme, width int) []string { return refit(t, lines, width) }), nil)
				return nil
			})
		}, nil
	}
}

// refit wraps the command line's rows again. Each has a label, a gap and a value that may go on below.
func refit(t *look.Theme, lines []string, width int) (rows []string) {
	for i := 0; i < len(lines); i++ {
		parts := []string{lines[i]}
		for ; i+1 < len(lines) && strings.HasPrefix(lines[i+1], "    "); i++ {
			parts = append(parts, strings.TrimSpace(lines[i+1]))
		}
		line := look.Plain(strings.Join(parts, " "))
		_, value, _ := strings.Cut(strings.TrimLeft(line, " "), "  ")
		value = strings.TrimLeft(value, " ")
		if label := strings.TrimSuffix(line, value); value != "" && t.Width(label) <= width/2 {
			rows = append(rows, t.Hang(t.Muted.Paint(label), t.Wrap(value, width-t.Width(label)))...)
		} else {
			rows = append(rows, t.Wrap(line, width)...)
		}
	}
	return rows
}

func (m *model) copyAnswer(string) (tea.Cmd, error) {
	answer := m.transcript.LastAnswer()
	if answer == "" {
		return nil, errors.New("there is no answer to copy yet")
	}
	return tea.Batch(tea.SetClipboard(text.Clean(answer)), m.notice.show("Sent the last answer to the terminal's clipboard")), nil
}

func (m *model) expand(string) (tea.Cmd, error) {
	if m.transcript.ExpandAll() {
		return m.notice.show("Cards are expanded"), nil
	}
	return m.notice.show("Cards are collapsed"), nil
}
