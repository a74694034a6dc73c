package tui

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/sys/proc"
)

// A terminal smaller than this has no room to scroll in.
const minFullWidth, minFullHeight = 30, 12

// screen is the terminal, and what is known of it.
type screen struct {
	in      io.Reader
	out     io.Writer
	environ []string

	width, height int
	full, mouse   bool
	theme         *look.Theme
	scrollback    scrollback
}

func newScreen(o Options, settings *config.Loaded) screen {
	s := screen{in: o.In, out: o.Out, environ: o.App.Environ, width: 80, height: 24}
	if f, ok := o.Out.(*os.File); ok {
		if width, height, err := term.GetSize(int(f.Fd())); err == nil && width > 0 && height > 0 {
			s.width, s.height = width, height
		}
	}
	cramped := s.dumb() || s.width < minFullWidth || s.height < minFullHeight
	s.full = settings.UI.Fullscreen && (!cramped || settings.Forced("fullscreen"))

	profile := colorprofile.Detect(o.Out, s.environ)
	if o.NoColor {
		profile = min(profile, colorprofile.ASCII)
	}
	// This holds until the terminal says what its background is, which not all do.
	background := s.getenv("COLORFGBG")
	s.theme = &look.Theme{Options: look.Options{
		Profile: profile, Method: ansi.WcWidth, LightBackground: strings.HasSuffix(background, ";15") || strings.HasSuffix(background, ";7"),
	}}
	s.configure(settings.UI)
	return s
}

func (s *screen) getenv(name string) string { return proc.Getenv(s.environ, name) }

func (s *screen) dumb() bool { return s.getenv("TERM") == "dumb" }

// configure applies the settings that may change while the UI is open.
func (s *screen) configure(ui config.UI) {
	locale := strings.ToLower(cmp.Or(s.getenv("LC_ALL"), s.getenv("LC_CTYPE"), s.getenv("LANG"), "utf"))
	o := s.theme.Options
	o.Name, o.ASCII = ui.Theme, ui.ASCII || s.dumb() || !strings.Contains(locale, "utf")
	s.theme, s.mouse = look.New(o), ui.Mouse
}

// learn takes in what the terminal says of itself.
func (s *screen) learn(msg tea.Msg) {
	o := s.theme.Options
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		s.width, s.height = max(msg.Width, 1), max(msg.Height, 1)
	case tea.BackgroundColorMsg:
		o.LightBackground = !msg.IsDark()
	case tea.ModeReportMsg:
		// On this report the renderer starts to measure by graphemes.
		if msg.Mode == ansi.ModeUnicodeCore && slices.Contains([]ansi.ModeSetting{ansi.ModeSet, ansi.ModeReset, ansi.ModePermanentlySet}, msg.Value) {
			o.Method = ansi.GraphemeWidth
		}
	}
	if o != s.theme.Options {
		s.theme = look.New(o)
	}
}

func (s *screen) enquire() tea.Cmd {
	if s.theme.Profile <= colorprofile.ASCII {
		return nil
	}
	return tea.RequestBackgroundColor
}

// room returns how many rows a view may have. An inline one leaves the scrollback a way in.
func (s *screen) room() int {
	if s.full {
		return s.height
	}
	return max(s.height-1, 1)
}

func (s *screen) view(f look.Frame) tea.View {
	v := tea.NewView(strings.Join(f.Rows, "\n"))
	s.scrollback.room = s.height - len(f.Rows)
	if v.AltScreen = s.full; s.full && s.mouse {
		v.MouseMode = tea.MouseModeCellMotion
	}
	if f.Cursor != nil {
		v.Cursor = tea.NewCursor(f.Cursor.X, f.Cursor.Y)
	}
	return v
}

// scrollback prints finished rows above an inline view, in order. The renderer can insert only as
// many at a time as the screen has room for beside the view.
type scrollback struct {
	rows   []string
	room   int
	called bool // a printMsg is on its way
}

type printMsg struct{}

// print queues rows. It is called after every update, which keeps the queue moving.
func (s *scrollback) print(rows []string) tea.Cmd {
	if s.rows = append(s.rows, rows...); len(s.rows) == 0 || s.called {
		return nil
	}
	s.called = true
	return func() tea.Msg { return printMsg{} }
}

// filter runs just before the renderer sees a message, and so knows the room that it has.
func (s *scrollback) filter(_ tea.Model, msg tea.Msg) tea.Msg {
	if _, ok := msg.(printMsg); !ok {
		return msg
	}
	n := min(len(s.rows), max(s.room, 1))
	rows := strings.Join(s.rows[:n], "\n")
	s.rows, s.called = s.rows[n:], false
	return tea.Println(cmp.Or(rows, " "))()
}
