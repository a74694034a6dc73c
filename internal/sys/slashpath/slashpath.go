// Package slashpath compares clean paths that are written with forward slashes. It never looks at the disk.
package slashpath

import "strings"

// Within reports whether name is dir, or lies below it.
func Within(dir, name string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(dir, "/"))
}
