package editor

import (
	"strings"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// Typed returns the text that a key types, which is empty for a key such as Enter or Ctrl+A.
func Typed(key tea.KeyPressMsg) string {
	// AltGr arrives as both Ctrl and Alt.
	if key.Mod.Contains(tea.ModCtrl) != key.Mod.Contains(tea.ModAlt) {
		return ""
	}
	return key.Text
}

// Newline reports whether a key is one of those that break a line where Enter would submit it.
func Newline(key tea.KeyPressMsg) bool {
	switch key.Keystroke() {
	case "alt+enter", "shift+enter", "ctrl+enter", "ctrl+j":
		return true
	}
	return false
}

// Update takes a key or a paste. It ignores other messages, and leaves Enter, Tab, Up and Down to
// its owner.
func (e *Editor) Update(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.PasteMsg:
		e.Insert(msg.Content)
	case tea.KeyPressMsg:
		e.refused = false
		e.last = e.press(msg)
	}
}

func (e *Editor) press(key tea.KeyPressMsg) action {
	if s := Typed(key); s != "" {
		e.insert(s, e.last == typing && s != " ") // Undo takes back a word at a time.
		return typing
	}
	if Newline(key) {
		e.insert("\n", false)
		return other
	}
	switch key.Keystroke() {
	case "left", "ctrl+b":
		e.at = e.before(e.at)
	case "right", "ctrl+f":
		e.at = e.after(e.at)
	case "alt+b", "alt+left", "ctrl+left":
		e.at = e.wordBefore(inWord)
	case "alt+f", "alt+right", "ctrl+right":
		e.at = e.wordAfter()
	case "home", "ctrl+a":
		e.at = e.lineStart()
	case "end", "ctrl+e":
		e.at = e.lineEnd()
	case "ctrl+home", "ctrl+up":
		e.at = 0
	case "ctrl+end", "ctrl+down":
		e.at = len(e.text)
	case "backspace", "shift+backspace", "ctrl+h":
		e.edit(e.before(e.at), e.at, "", false)
	case "delete", "ctrl+d":
		e.edit(e.at, e.after(e.at), "", false)
	case "ctrl+k": // At the end of a line, this and Ctrl+U take the line break.
		return e.kill(e.at, max(e.lineEnd(), e.after(e.at)))
	case "ctrl+u":
		return e.kill(min(e.lineStart(), e.before(e.at)), e.at)
	case "ctrl+w":
		return e.kill(e.wordBefore(func(r rune) bool { return !unicode.IsSpace(r) }), e.at)
	case "alt+backspace", "ctrl+backspace", "ctrl+alt+h":
		return e.kill(e.wordBefore(inWord), e.at)
	case "alt+d", "alt+delete", "ctrl+delete":
		return e.kill(e.at, e.wordAfter())
	case "ctrl+y":
		e.insert(e.killed, false)
	case "ctrl+_", "ctrl+shift+_", "ctrl+-", "ctrl+shift+-", "ctrl+/": // one key, as terminals report it
		e.undo()
	}
	return other
}

// kill cuts text for Ctrl+Y. Cuts in a row come back as one.
func (e *Editor) kill(from, to int) action {
	switch cut := e.text[from:to]; {
	case cut == "":
		return e.last
	case e.last != killing:
		e.killed = cut
	case from < e.at:
		e.killed = cut + e.killed
	default:
		e.killed += cut
	}
	e.edit(from, to, "", false)
	return killing
}

// after returns the end of the grapheme that starts at i.
func (e *Editor) after(i int) int {
	if i == len(e.text) {
		return i
	}
	if e.plainBreak(i + 1) {
		return i + 1
	}
	grapheme, _ := ansi.FirstGraphemeCluster(e.text[i:], e.method)
	return i + len(grapheme)
}

// before returns the start of the grapheme that holds the byte before i. Graphemes can only be read
// forwards, so it starts from a place where one is sure to begin.
func (e *Editor) before(i int) int {
	start := max(i-1, 0)
	for start > 0 && !e.plainBreak(start) {
		start--
	}
	for next := e.after(start); next < i; next = e.after(next) {
		start = next
	}
	return start
}

// plainBreak reports whether the bytes on either side of i show that no grapheme spans it.
func (e *Editor) plainBreak(i int) bool {
	left := e.text[i-1]
	return left == '\n' || left < utf8.RuneSelf && (i == len(e.text) || e.text[i] < utf8.RuneSelf)
}

func (e *Editor) lineStart() int { return strings.LastIndexByte(e.text[:e.at], '\n') + 1 }

func (e *Editor) lineEnd() int {
	rest, _, _ := strings.Cut(e.text[e.at:], "\n")
	return e.at + len(rest)
}

func inWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }

// wordBefore returns the start of the word that the cursor is in or after.
func (e *Editor) wordBefore(in func(rune) bool) int {
	head := strings.TrimRightFunc(e.text[:e.at], func(r rune) bool { return !in(r) })
	if head = strings.TrimRightFunc(head, in); len(head) == e.at {
		return e.at
	}
	return e.before(len(head) + 1)
}

// wordAfter returns the end of the word that the cursor is in or before.
func (e *Editor) wordAfter() int {
	tail := strings.TrimLeftFunc(e.text[e.at:], func(r rune) bool { return !inWord(r) })
	return e.after(e.before(len(e.text) - len(strings.TrimLeftFunc(tail, inWord))))
}
