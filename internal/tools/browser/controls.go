package browser

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/belay/belay/internal/sys/text"
)

const maxControls = 100

// controls lists a page's buttons and fields, which its Markdown leaves out, each with a selector.
func controls(page string) []string {
	doc, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return nil
	}
	var lines []string
	for n := range doc.Descendants() {
		isControl := slices.Contains([]string{"button", "input", "select", "textarea"}, n.Data) || attribute(n, "role") == "button"
		if n.Type != html.ElementNode || !isControl || attribute(n, "type") == "hidden" || len(lines) == maxControls {
			continue
		}
		var inner strings.Builder
		for d := range n.Descendants() {
			if d.Type == html.TextNode {
				inner.WriteString(d.Data + " ")
			}
		}
		label := cmp.Or(attribute(n, "aria-label"), text.Line(inner.String(), 80), attribute(n, "placeholder"), attribute(n, "name"), attribute(n, "value"))
		lines = append(lines, fmt.Sprintf("%s (%s): %s", selector(n), cmp.Or(attribute(n, "type"), n.Data), text.Line(label, 80)))
	}
	return lines
}

// selector names n by its position below the nearest element that has an id.
func selector(n *html.Node) string {
	if id := attribute(n, "id"); id != "" {
		return fmt.Sprintf("[id=%q]", id)
	}
	if n.Data == "body" || n.Parent.Type != html.ElementNode {
		return n.Data
	}
	position := 1
	for sibling := n.PrevSibling; sibling != nil; sibling = sibling.PrevSibling {
		if sibling.Type == html.ElementNode && sibling.Data == n.Data {
			position++
		}
	}
	return fmt.Sprintf("%s > %s:nth-of-type(%d)", selector(n.Parent), n.Data, position)
}

func attribute(n *html.Node, key string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}
