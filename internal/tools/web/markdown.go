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
			title = text.Line(text.Output(n.FirstChild.Data), 200)
		case isClutter(n):
			clutter = append(clutter, n)
		case n.Data == "main" && content == doc && !slices.ContainsFunc(slices.Collect(n.Ancestors()), isClutter):
			content = n
		}
	}
	for _, n := range clutter {
		n.Parent.RemoveChild(n)
	}
	convert := converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithNewlineBehavior(table.NewlineBehaviorPreserve))))
	convert.Register.RendererFor("tr", converter.TagTypeBlock, renderLooseRow, converter.PriorityEarly)
	convert.Register.RendererFor("p", converter.TagTypeBlock, renderCellParagraph, converter.PriorityEarly)
	markdown, err := convert.ConvertNode(content, converter.WithDomain(address))
	if title != "" {
		return "Title: " + title + "\n\n" + string(markdown), err
	}
	return string(markdown), err
}

// renderCellParagraph leaves one blank line between a cell's paragraphs, since each newline there becomes a <br />.
func renderCellParagraph(ctx converter.Context, w converter.Writer, p *html.Node) converter.RenderStatus {
	if p.Parent.Data != "td" && p.Parent.Data != "th" {
		return converter.RenderTryNext
	}
	if p.PrevSibling == nil || p.PrevSibling.Data != "p" {
		_, _ = w.WriteString("\n\n")
	}
	ctx.RenderChildNodes(ctx, w, p)
	_, _ = w.WriteString("\n\n")
	return converter.RenderSuccess
}

// renderLooseRow keeps apart the cells of a table that Markdown cannot express, such as one that holds a list.
// The table plugin renders the cells of any other table itself, so their rows never come here.
func renderLooseRow(ctx converter.Context, w converter.Writer, row *html.Node) converter.RenderStatus {
	var cells []string
	for cell := range row.ChildNodes() {
		if cell.Type == html.ElementNode {
			var content strings.Builder
			ctx.RenderNodes(ctx, &content, cell)
			cells = append(cells, strings.TrimSpace(content.String()))
		}
	}
	separator := " | "
	if slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
		separator = "\n\n" // a list or a fence must start its own line
	}
	_, _ = w.WriteString("\n\n" + strings.Join(cells, separator) + "\n\n")
	return converter.RenderSuccess
}

func isClutter(n *html.Node) bool {
	return slices.Contains([]string{"nav", "footer", "svg", "template"}, n.Data) || slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
		return a.Key == "hidden" || a.Key == "role" && a.Val == "navigation" || a.Key == "src" && strings.HasPrefix(a.Val, "data:")
	})
}
