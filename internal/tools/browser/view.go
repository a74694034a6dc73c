package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/chromedp/chromedp"
)

const maxPageChars = 5 << 20

// copyDOM is given a budget in characters, and leaves out the nodes that come after it is spent.
const copyDOM = `(left => JSON.stringify((function copy(n) {
	if ((left -= 10 + (n.nodeType == 3 ? n.length : 0)) < 0 || n.nodeType != 1) return {text: left >= 0 && n.nodeType == 3 ? n.data : ""};
	const {display, visibility} = getComputedStyle(n), all = p => p && display != "none" ? Array.from(p.childNodes, copy) : null;
	const attrs = Object.fromEntries(Array.from(n.attributes, a => (left -= Math.min(a.value.length, 8192), [a.name, a.value.slice(0, 8192)])));
	return {tag: n.localName, attrs, display, visibility, shadow: all(n.shadowRoot), children: all(n)};
})(document.documentElement)))(%d)`

// node is an element with its computed style or, if it has no Tag, a piece of text.
type node struct {
	Tag, Text, Display, Visibility string
	Attrs                          map[string]string
	Children                       []*node
	Shadow                         []*node // nil unless it has an open shadow root

	parent *node
	host   *node // of the shadow tree that it is in
}

// document returns a copy of the page's DOM.
func (b *Browser) document(ctx context.Context) (*node, error) {
	data, err := run(ctx, b, chromedp.Evaluate[string](fmt.Sprintf(copyDOM, maxPageChars)))
	if err != nil {
		return nil, err
	}
	root := new(node)
	if err := json.Unmarshal([]byte(data), root); err != nil {
		return nil, fmt.Errorf("the page cannot be read: %w", err)
	}
	root.link()
	return root, nil
}

// link sets parent and host below n. The page's scripts can tamper with the copy, so it may hold nulls.
func (n *node) link() {
	isNil := func(c *node) bool { return c == nil }
	n.Children, n.Shadow = slices.DeleteFunc(n.Children, isNil), slices.DeleteFunc(n.Shadow, isNil)
	for _, c := range n.Children {
		c.parent, c.host = n, n.host
		c.link()
	}
	for _, c := range n.Shadow {
		c.parent, c.host = n, n
		c.link()
	}
}

// shown returns what is drawn directly inside n: its shadow tree, what fills it as a slot, or its children.
func (n *node) shown() []*node {
	inside := n.Children
	if n.Shadow != nil {
		inside = n.Shadow
	} else if n.Tag == "slot" && n.host != nil {
		if assigned := without(n.host.Children, func(c *node) bool { return c.Attrs["slot"] != n.Attrs["name"] }); len(assigned) > 0 {
			inside = assigned
		}
	}
	_, open := n.Attrs["open"]
	return without(inside, func(c *node) bool {
		return c.Display == "none" || c.Tag == "" && n.Visibility != "visible" || n.Tag == "details" && !open && c.Tag != "summary"
	})
}

func without(nodes []*node, drop func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), drop)
}

// writeHTML writes what is visible of n. It drops the landmarks by which web.Markdown
// would choose a part of the page, since an application puts its errors and links anywhere.
func (n *node) writeHTML(w *strings.Builder) {
	tag := n.Tag
	switch {
	case tag == "":
		w.WriteString(html.EscapeString(n.Text))
		return
	case tag == "img" && n.Visibility != "visible":
		return
	case tag == "main" || tag == "nav" || tag == "footer" || strings.Contains(tag, "-") && n.Display == "block":
		tag = "div"
	}
	w.WriteString("<" + tag)
	for _, key := range []string{"href", "src", "alt", "title", "class", "start", "colspan", "rowspan"} {
		if value, ok := n.Attrs[key]; ok {
			fmt.Fprintf(w, ` %s="%s"`, key, html.EscapeString(value))
		}
	}
	w.WriteString(">")
	for _, c := range n.shown() {
		c.writeHTML(w)
	}
	if tag != "br" { // </br> parses as a second break
		w.WriteString("</" + tag + ">")
	}
}
