package look

// Glyphs are the UI's own symbols. Each is one cell wide, except Ellipsis, Arrow, Left and UpDown in ASCII.
type Glyphs struct {
	Pointer              string // before the composer, and the current item of a list
	Dot                  string // before a reply or a tool call
	Bullet, Sep          string // of a list, and between facts on one row
	Pass, Fail, Caution  string
	Open, Active, Done   string // the states of a todo or an option
	Folded, Unfolded     string
	Ellipsis             string
	Arrow, Left, UpDown  string
	Horizontal, Vertical string
	Corners              [4]string // clockwise from the top left
	Spinner              []string
}

func glyphs(ascii bool) Glyphs {
	if ascii {
		return Glyphs{
			Pointer: ">", Dot: "*", Bullet: "-", Sep: "|", Pass: "+", Fail: "x", Caution: "!", Open: "o", Active: "*", Done: "+",
			Folded: "+", Unfolded: "-", Ellipsis: "...", Arrow: "->", Left: "left", UpDown: "up/down",
			Horizontal: "-", Vertical: "|", Corners: [4]string{"+", "+", "+", "+"}, Spinner: []string{"|", "/", "-", `\`},
		}
	}
	return Glyphs{
		Pointer: "❯", Dot: "●", Bullet: "•", Sep: "·", Pass: "✓", Fail: "✗", Caution: "!", Open: "○", Active: "◉", Done: "✓",
		Folded: "▸", Unfolded: "▾", Ellipsis: "…", Arrow: "→", Left: "←", UpDown: "↑↓",
		Horizontal: "─", Vertical: "│", Corners: [4]string{"╭", "╮", "╯", "╰"},
		Spinner: []string{"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"},
	}
}
