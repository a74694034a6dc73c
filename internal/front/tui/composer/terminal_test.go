package composer

import (
	"io"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
)

// firstSubmit is a program that ends when its composer sends something.
type firstSubmit struct {
	composer *Composer
	sent     string
}

func (*firstSubmit) Init() tea.Cmd  { return nil }
func (*firstSubmit) View() tea.View { return tea.View{} }

func (m *firstSubmit) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if submit, _ := m.composer.Update(msg); submit != nil && m.sent == "" {
		m.sent = submit.Text
		return m, tea.Quit
	}
	return m, nil
}

func TestKeysWorkAsTerminalsSendThem(t *testing.T) {
	for input, want := range map[string]string{
		"a\x1b[13;2ub\x1b[27;2;13~c\x1b\rd\ne\r":                    "a\nb\nc\nd\ne", // Shift+Enter in both encodings, Alt+Enter, Ctrl+J
		"\x1b[200~" + strings.Repeat("line\r", 200) + "\x1b[201~\r": strings.Repeat("line\n", 200),
		"one two three\x1f\x1b\x7f\x08\x1bbX\r":                     "Xone", // Ctrl+_, Alt+Backspace, Ctrl+H, Alt+B
		"one two\x1b[45;6u\x1b[1;5DY\x1b[57414u":                    "Yone", // Kitty's Ctrl+_ and keypad Enter
		"漢字 e\u0301👨‍👩‍👧\x7f\r":                                     "漢字 e\u0301",
	} {
		m := &firstSubmit{composer: New(Options{})}
		program := tea.NewProgram(m, tea.WithInput(strings.NewReader(input+"!\r")), tea.WithOutput(io.Discard),
			tea.WithEnvironment([]string{"TERM=xterm"}), tea.WithoutRenderer(), tea.WithoutSignalHandler())
		if _, err := program.Run(); err != nil || m.sent != want {
			t.Errorf("%.40q sends %.40q, want %.40q (%v)", input, m.sent, want, err)
		}
	}
}
