package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"

	"github.com/belay/belay/internal/sys/text"
)

// Markdown returns what a reader would call the content of a page, with links made absolute against address.
func Markdown(page, address string) (string, error) {
	doc, err := html.Parse(strings.NewReader(page)) // it refuses nesting beyond 512 levels
	if err != nil {
		return "", fmt.Errorf("the page cannot be read: %w", err)
	}
	title, content := "", doc
	var clutter []*html.Node
	for n := range doc.Descendants() {
		switch {
		case n.Type != html.ElementNode:
		case n.Data == "title" && title == "" && n.FirstChild != nil:
			title = text.Line(n.FirstChild.Data, 200)
		case n.Data == "main" && content == doc:
			content = n
		case isClutter(n):
			clutter = append(clutter, n)
		}
	}
	for _, n := range clutter {
		n.Parent.RemoveChild(n)
	}
	convert := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin()))
	markdown, err := convert.ConvertNode(content, converter.WithDomain(address))
	if title != "" {
		return "Title: " + title + "\n\n" + string(markdown), err
	}
	return string(markdown), err
}

func isClutter(n *html.Node) bool {
	return slices.Contains([]string{"nav", "footer", "svg", "template"}, n.Data) || slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
		return a.Key == "hidden" || a.Key == "role" && a.Val == "navigation" || a.Key == "src" && strings.HasPrefix(a.Val, "data:")
	})
}
