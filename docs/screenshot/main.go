// Screenshot turns what `tmux capture-pane -e` prints into a page for a browser to photograph.
package main

import (
	"flag"
	"fmt"
	"html"
	"image/color"
	"io"
	"log"
	"os"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
)

func main() {
	light := flag.Bool("light", false, "draw on a light background")
	flag.Parse()
	captured, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	ink, paper := "#e4e0da", "#1a1816"
	if *light {
		ink, paper = "#24262a", "#ffffff"
	}
	text := uv.NewStyledString(strings.TrimSuffix(string(captured), "\n"))
	screen := uv.NewScreenBuffer(text.Bounds().Dx(), text.Bounds().Dy())
	text.Draw(screen, screen.Bounds())

	fmt.Printf(`<meta charset="utf-8"><style>body{margin:16px;background:%s;font:15px/18px "DejaVu Sans Mono",monospace}`+
		`div{display:flex;height:18px}span{flex:none;white-space:pre}</style>`, paper)
	for y := range screen.Height() {
		fmt.Print("<div>")
		for x := range screen.Width() {
			if c := screen.CellAt(x, y); c != nil && c.Width > 0 {
				fmt.Printf(`<span style="width:%dpx;%s">%s</span>`, 9*c.Width, css(c.Style, ink, paper), html.EscapeString(c.Content))
			}
		}
		fmt.Println("</div>")
	}
}

func css(s uv.Style, ink, paper string) string {
	fg, bg := hex(s.Fg, ink), hex(s.Bg, paper)
	if s.Attrs&uv.AttrReverse != 0 {
		fg, bg = bg, fg
	}
	style := fmt.Sprintf("color:%s;background:%s", fg, bg)
	if s.Attrs&uv.AttrBold != 0 {
		style += ";font-weight:bold"
	}
	if s.Attrs&uv.AttrItalic != 0 {
		style += ";font-style:italic"
	}
	return style
}

func hex(c color.Color, otherwise string) string {
	if c == nil {
		return otherwise
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
