package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/belay/belay/internal/front/tui/inline"
	"github.com/belay/belay/internal/front/tui/look"
	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/proc"
)

// A terminal smaller than this has no room to scroll in.
const minFullWidth, minFullHeight = 30, 12

const settleTime = time.Second

// screen is the terminal, and what is known of it.
type screen struct {
	in      io.Reader
	out     inline.Terminal
	environ []string

	width, height int
	full, mouse   bool
	theme         *look.Theme
	painter       inline.Painter
	sized         bool
	resizes       int  // within the last settleTime
	away          bool // another program has the terminal
}

func newScreen(o Options, settings *config.Loaded) screen {
	s := screen{in: o.In, out: o.Out, environ: o.App.Environ, width: 80, height: 24, painter: inline.Painter{Out: o.Out}}
	s.measure()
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

func (s *screen) measure() {
	if width, height, err := term.GetSize(int(s.out.Fd())); err == nil && width > 0 && height > 0 {
		s.width, s.height = width, height
	}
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
func (s *screen) learn(msg tea.Msg) (cmd tea.Cmd) {
	o := s.theme.Options
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		cmd = s.resize(msg)
		s.width, s.height = max(msg.Width, 1), max(msg.Height, 1)
	case tea.ResumeMsg:
		s.away = false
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
	return cmd
}

func (s *screen) enquire() tea.Cmd {
	if s.theme.Profile <= colorprofile.ASCII {
		return nil
	}
	return tea.RequestBackgroundColor
}

// view hands a full-screen frame to Bubble Tea, and paints an inline one below the finished rows.
func (s *screen) view(finished []string, f look.Frame) tea.View {
	if !s.full {
		if s.resizes > 0 {
			f.Cursor = nil // counting rows by a stale width could erase what is above the frame
		}
		s.painter.Paint(s.theme, s.width, finished, f)
		return tea.View{}
	}
	v := tea.NewView(strings.Join(f.Rows, "\n"))
	if v.AltScreen = true; s.mouse {
		v.MouseMode = tea.MouseModeCellMotion
	}
	if f.Cursor != nil {
		v.Cursor = tea.NewCursor(f.Cursor.X, f.Cursor.Y)
	}
	return v
}

// show runs a program on the terminal.
func (s *screen) show(ctx context.Context, m tea.Model) error {
	out := s.out
	if !s.full {
		out = inline.ModesOnly{Terminal: out}
	}
	p := tea.NewProgram(m, tea.WithInput(s.in), tea.WithOutput(out), tea.WithEnvironment(s.environ), tea.WithColorProfile(s.theme.Profile), tea.WithFPS(120))
	defer context.AfterFunc(ctx, p.Quit)()
	_, err := p.Run()
	if errors.Is(err, tea.ErrProgramPanic) {
		fmt.Fprint(s.out, ansi.ShowCursor)
		return fault.New("internal", "the UI crashed, as shown above; nothing is lost, and `belay -c` goes on with the session")
	}
	if s.painter.Clear(s.width); err != nil && !errors.Is(err, ErrInterrupted) {
		return fault.New("terminal_failed", "the terminal cannot be used (%w); try `belay exec`", err)
	}
	return err
}

// lend gives the terminal to another program, until away is cleared.
func (s *screen) lend(cmd tea.Cmd) tea.Cmd {
	s.painter.Clear(s.width)
	s.away = true
	return cmd
}

// resize draws everything again, now and once the size has settled. A multiplexer tells of a size
// some time after it has taken the next, so what is drawn until then may be for the wrong one.
func (s *screen) resize(size tea.WindowSizeMsg) tea.Cmd {
	if !s.sized && size.Width == s.width && size.Height == s.height {
		s.sized = true // that is only how it started
		return nil
	}
	s.sized, s.resizes = true, s.resizes+1
	return tea.Batch(s.redraw(), after(settleTime, func() tea.Cmd {
		s.resizes--
		return s.redraw()
	}))
}

func (s *screen) redraw() tea.Cmd {
	if s.painter.Forget(); !s.full {
		return nil
	}
	// The renderer puts the margins back where it believes that the screen ends, which may be stale too.
	return tea.Sequence(tea.Raw(ansi.SetTopBottomMargins(0, 0)), tea.ClearScreen)
}
