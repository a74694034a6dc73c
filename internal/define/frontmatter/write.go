package frontmatter

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// SetBody returns src with other text below its front matter.
func SetBody(src, text string) (string, error) {
	_, _, body, err := locate(src)
	return strings.TrimLeft(strings.TrimRight(src[:body], "\n")+"\n\n"+strings.TrimSpace(text)+"\n", "\n"), err
}

// Set returns src with key given a value, which is a string, a []string, or nil to remove it. The rest
// stays as it was, comments included. If src has no front matter, it gains some.
func Set(src, key string, value any) (string, error) {
	line, err := encode(key, value)
	if err != nil {
		return "", err
	}
	start, end, body, err := locate(src)
	if err != nil {
		return "", err
	}
	if body == 0 && value == nil {
		return src, nil
	}
	if body == 0 {
		return "---\n" + line + "\n---\n\n" + src, nil
	}
	lines := strings.Split(src[start:end], "\n")
	found := blocks(lines)
	if strings.HasPrefix(strings.TrimSpace(src[start:end]), "{") {
		return "", errors.New(`the front matter is in braces, so it cannot be changed line by line; write each setting as "key: value"`)
	}
	at := block{start: len(lines) - 1, end: len(lines) - 1}
	if i := slices.IndexFunc(found, func(b block) bool { return sameKey(b.key, key) }); i >= 0 {
		at = found[i]
	}
	if value == nil {
		return src[:start] + strings.Join(slices.Delete(lines, at.start, at.end), "\n") + src[end:], nil
	}
	if len(found) > 0 {
		first := lines[found[0].start]
		margin := first[:len(first)-len(strings.TrimLeft(first, " "))]
		line = margin + strings.ReplaceAll(line, "\n", "\n"+margin)
	}
	return src[:start] + strings.Join(slices.Replace(lines, at.start, at.end, line), "\n") + src[end:], nil
}

func encode(key string, value any) (string, error) {
	var node yaml.Node
	if err := node.Encode(value); err != nil {
		return "", err
	}
	if node.Kind == yaml.SequenceNode {
		node.Style = yaml.FlowStyle
	}
	data, err := yaml.Marshal(map[string]*yaml.Node{key: &node})
	return strings.TrimSuffix(string(data), "\n"), err
}
