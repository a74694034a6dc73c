package look

import (
	"image/color"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// Style is the control sequences that turn a look on. The zero Style changes nothing.
type Style string

const (
	reset     = ansi.ResetStyle
	bold      = "\x1b[1m"
	italic    = "\x1b[3m"
	underline = "\x1b[4m"
	reverse   = "\x1b[7m"
	strike    = "\x1b[9m"
)

// With returns both styles. Where they differ, other wins.
func (s Style) With(other Style) Style { return s + other }

// Paint styles a row, or a part of one. Parts of it that are styled already stay so.
func (s Style) Paint(row string) string {
	if s == "" || row == "" {
		return row
	}
	return string(s) + strings.ReplaceAll(row, reset, reset+string(s)) + reset
}

// ink makes the styles that a terminal can show.
type ink colorprofile.Profile

func (i ink) attr(sequence Style) Style {
	if colorprofile.Profile(i) < colorprofile.ASCII {
		return ""
	}
	return sequence
}

func (i ink) fg(c color.Color) Style {
	if colorprofile.Profile(i) < colorprofile.ANSI {
		return ""
	}
	return Style(ansi.Style{}.ForegroundColor(colorprofile.Profile(i).Convert(c)).String())
}

// bg needs 256 colours: among sixteen, a tint becomes a glare.
func (i ink) bg(c color.Color) Style {
	if colorprofile.Profile(i) < colorprofile.ANSI256 {
		return ""
	}
	return Style(ansi.Style{}.BackgroundColor(colorprofile.Profile(i).Convert(c)).String())
}
