package config

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// around returns a test for the groups that hold key.
func around(key string) func(name string) bool {
	return func(name string) bool { return strings.HasPrefix(key, name+".") }
}

// set gives key the value, changing no other part of the document.
func (d *document) set(key string, value hujson.ValueTrimmed) {
	for m := range d.members(around(key)) {
		if m.key == key {
			m.Value.Value = value
			return
		}
	}
	object, indent := d.object, ""
	path := strings.Split(key, ".")
	for _, group := range path[:len(path)-1] {
		i := slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return nameOf(&m) == group })
		if i < 0 {
			i = len(object.Members)
			appendMember(object, indent, group, new(hujson.Object))
		}
		m := &object.Members[i]
		inner, ok := m.Value.Value.(*hujson.Object)
		if !ok {
			inner = new(hujson.Object)
			m.Value.Value = inner
		}
		object, indent = inner, indentOf(m)
	}
	appendMember(object, indent, path[len(path)-1], value)
}

// appendMember adds to an object whose own line starts with indent, in the style of its last member.
func appendMember(object *hujson.Object, indent, name string, value hujson.ValueTrimmed) {
	m := hujson.ObjectMember{
		Name:  hujson.Value{Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value},
	}
	lead, end := "\n"+indent+cmp.Or(indent, "  "), "\n"+indent
	if n := len(object.Members); n > 0 {
		last := &object.Members[n-1]
		lead = "\n" + indentOf(last)
		if !hasNewline(last.Name.BeforeExtra) && !hasNewline(object.AfterExtra) {
			lead, end = " ", ""
		}
		if last.Value.AfterExtra != nil {
			m.Value.AfterExtra = hujson.Extra{} // keeps the trailing comma
		}
	}
	// Comments before the closing brace are about what is already there, so they stay above.
	m.Name.BeforeExtra = slices.Concat(trimEnd(object.AfterExtra), []byte(lead))
	object.Members, object.AfterExtra = append(object.Members, m), hujson.Extra(end)
}

// unset removes key, keeps the comments around it, and reports whether it was there. It takes any
// name, so that a typo can be removed too.
func (d *document) unset(key string) bool {
	for m := range d.members(around(key)) {
		if m.key != key {
			continue
		}
		before, after := m.Name.BeforeExtra, &m.parent.AfterExtra
		if next := m.index + 1; next < len(m.parent.Members) {
			after = &m.parent.Members[next].Name.BeforeExtra
		}
		// A comment between the member's name and its comma goes to the front.
		for _, inside := range []hujson.Extra{m.Name.AfterExtra, m.Value.BeforeExtra, m.Value.AfterExtra} {
			if len(trimEnd(inside)) > 0 {
				before = slices.Concat(before, inside)
			}
		}
		switch rest := bytes.TrimLeft(*after, " \t"); {
		case bytes.HasPrefix(rest, []byte("\n")), !hasNewline(before) && m.index > 0:
			*after = slices.Concat(trimEnd(before), *after)
		default:
			*after = slices.Concat(before, rest)
		}
		m.parent.Members = slices.Delete(m.parent.Members, m.index, m.index+1)
		return true
	}
	return false
}

// indentOf returns the white space that starts the line of m, if m is the first thing on it.
func indentOf(m *hujson.ObjectMember) string {
	before := m.Name.BeforeExtra
	if !hasNewline(before) {
		return ""
	}
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

func hasNewline(e hujson.Extra) bool { return bytes.IndexByte(e, '\n') >= 0 }

func trimEnd(e hujson.Extra) hujson.Extra { return bytes.TrimRight(e, " \t\n") }
