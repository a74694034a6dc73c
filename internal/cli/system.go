package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/text"
)

// System is the process that a command runs in.
type System struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Environ        []string
}

func (s System) getenv(name string) string { return proc.Getenv(s.Environ, name) }

func (s System) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintf(s.Stderr, "belay: warning: %s\n", text.Clean(warning))
	}
}

func (s System) printJSON(v any) error {
	enc := json.NewEncoder(s.Stdout)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

// table aligns tab-separated columns on Stdout when it is flushed.
func (s System) table() *tabwriter.Writer { return tabwriter.NewWriter(s.Stdout, 0, 0, 2, ' ', 0) }

// rows prints labelled values on Stdout when it is flushed.
type rows struct{ *tabwriter.Writer }

func (s System) rows() rows { return rows{s.table()} }

// add leaves out a row that has no value.
func (r rows) add(label, value string) {
	for _, line := range wrap(value, 90) {
		if line != "" {
			fmt.Fprintf(r, "%s\t%s\n", label, line)
		}
		label = ""
	}
}

// wrap breaks a long value at its spaces.
func wrap(value string, width int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text.Clean(value)) {
		if last := &lines[len(lines)-1]; *last == "" || len(*last)+len(word) < width {
			*last = strings.TrimSpace(*last + " " + word)
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
