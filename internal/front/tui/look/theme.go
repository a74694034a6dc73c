// Package look holds the terminal UI's colours and symbols, and measures and fits its text.
//
// A row is a string with no newline or tab, whose only control sequences are the styles that this
// package adds, all closed by its end. Text from outside becomes rows through [Theme.Wrap],
// [Theme.Verbatim] or [Theme.Line], and by no other way.
package look

import (
	"image/color"
	"slices"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

// Names lists the themes. Auto is warm on a dark background and light on a light one.
func Names() []string { return []string{"auto", "warm", "cool", "light"} }

// Options chooses a theme, and says what the terminal can show.
type Options struct {
	Name            string
	LightBackground bool
	// Profile is the terminal's colour depth. ASCII keeps bold and the like; NoTTY keeps nothing.
	Profile colorprofile.Profile
	// ASCII limits the UI's own symbols to ASCII.
	ASCII bool
	// Method measures text. It must be the renderer's, or the cursor drifts.
	Method ansi.Method
}

// Theme never changes, so what is drawn with one can be kept until its address or the width does.
type Theme struct {
	Options
	Glyphs

	Bold, Italic, Underline, Strike Style
	// Muted is for what matters less, and Faint for rules and borders.
	Muted, Faint            Style
	Accent, Good, Warn, Bad Style
	Heading, Link, Code     Style
	Selected                Style // the current item of a list
	Prompt                  Style // a whole row of the person's own words
	Added, Removed          Style // whole rows of a diff
	AddedTint, RemovedTint  Style // their backgrounds alone, where the terminal has any
	PlanBadge, BuildBadge   Style
	Plan                    Style // what belongs to plan mode

	Keyword, String, Number, Comment, Type, Function Style
}

type palette struct {
	accent, plan, good, warn, bad, muted, faint color.Color
	code, keyword, number, function             color.Color
	onBadge, prompt, added, removed             color.Color // the last three are backgrounds
}

func rgb(hex uint32) color.Color {
	return color.RGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

func (o Options) palette() palette {
	if o.Name == "light" || o.LightBackground && !slices.Contains([]string{"warm", "cool"}, o.Name) {
		return palette{
			accent: rgb(0xb4500a), plan: rgb(0x0b6e8a), good: rgb(0x1a7334), warn: rgb(0x8a6100), bad: rgb(0xc0272d),
			muted: rgb(0x62666d), faint: rgb(0xb0b3b8),
			code: rgb(0x0b6e8a), keyword: rgb(0x8636b0), number: rgb(0xb4500a), function: rgb(0x1f57c3),
			onBadge: rgb(0xffffff), prompt: rgb(0xeeedeb), added: rgb(0xdcf5df), removed: rgb(0xfde3e1),
		}
	}
	p := palette{
		accent: rgb(0xf0a05a), plan: rgb(0x6cc7d9), good: rgb(0x8fcb7e), warn: rgb(0xe6c36a), bad: rgb(0xf07a72),
		muted: rgb(0x9c958c), faint: rgb(0x57524c),
		code: rgb(0x8fc9c0), keyword: rgb(0xd59bd8), number: rgb(0xf0a05a), function: rgb(0x8ab8f0),
		onBadge: rgb(0x1a1816), prompt: rgb(0x302d2a), added: rgb(0x1d3522), removed: rgb(0x422022),
	}
	if o.Name == "cool" {
		p.accent, p.plan, p.muted, p.faint, p.prompt = rgb(0x7fb2ff), rgb(0xc3a2f5), rgb(0x8c96a6), rgb(0x4a5262), rgb(0x272d3a)
	}
	// With fewer colours, the nearest to a warm grey is a red, and the nearest to a dark red is a grey.
	switch o.Profile {
	case colorprofile.ANSI256:
		p.muted, p.faint, p.added, p.removed = rgb(0x9e9e9e), rgb(0x585858), rgb(0x005f00), rgb(0x5f0000)
	case colorprofile.ANSI:
		p.muted, p.code, p.number = ansi.BrightBlack, ansi.Cyan, ansi.Yellow
		if p.accent, p.plan = ansi.Yellow, ansi.BrightCyan; o.Name == "cool" {
			p.accent, p.plan = ansi.BrightBlue, ansi.BrightMagenta
		}
	}
	return p
}

// New returns the theme that o describes.
func New(o Options) *Theme {
	p, ink := o.palette(), ink(o.Profile)
	t := &Theme{
		Options: o, Glyphs: glyphs(o.ASCII),

		Bold: ink.attr(bold), Italic: ink.attr(italic), Underline: ink.attr(underline), Strike: ink.attr(strike),
		Muted: ink.fg(p.muted), Faint: ink.fg(p.faint),
		Accent: ink.fg(p.accent), Good: ink.fg(p.good), Warn: ink.fg(p.warn), Bad: ink.fg(p.bad),
		Code: ink.fg(p.code), Plan: ink.fg(p.plan),
		Prompt: ink.bg(p.prompt), Added: ink.fg(p.good).With(ink.bg(p.added)), Removed: ink.fg(p.bad).With(ink.bg(p.removed)),
		AddedTint: ink.bg(p.added), RemovedTint: ink.bg(p.removed),

		Keyword: ink.fg(p.keyword), String: ink.fg(p.good), Number: ink.fg(p.number), Comment: ink.fg(p.muted),
		Type: ink.fg(p.code), Function: ink.fg(p.function),
	}
	t.Heading, t.Selected, t.Link = t.Accent.With(t.Bold), t.Accent.With(t.Bold), t.Function.With(t.Underline)
	t.PlanBadge, t.BuildBadge = t.Bold.With(ink.fg(p.onBadge)).With(ink.bg(p.plan)), t.Bold.With(ink.fg(p.onBadge)).With(ink.bg(p.accent))
	if o.Profile < colorprofile.ANSI256 {
		t.PlanBadge, t.BuildBadge = t.Plan.With(ink.attr(reverse)), t.Accent.With(ink.attr(reverse))
	}
	return t
}
