package inline

import (
	"bytes"
	"io"

	"github.com/charmbracelet/x/ansi"
)

// Terminal is the part of [os.File] that Bubble Tea needs.
type Terminal interface {
	io.ReadWriteCloser
	Fd() uintptr
}

// ModesOnly is a terminal for Bubble Tea to set up and to query while a [Painter] draws on it.
type ModesOnly struct{ Terminal }

// Write drops whatever would draw or move the cursor.
func (m ModesOnly) Write(p []byte) (int, error) {
	var kept []byte
	for rest := p; len(rest) > 0; {
		sequence, _, n, _ := ansi.DecodeSequence(rest, ansi.NormalState, nil)
		if rest = rest[max(n, 1):]; setsUp(sequence) {
			kept = append(kept, sequence...)
		}
	}
	_, err := m.Terminal.Write(kept)
	return len(p), err
}

func setsUp(sequence []byte) bool {
	switch string(sequence) {
	case ansi.HideCursor, ansi.ShowCursor:
		return false
	case ansi.RequestPrimaryDeviceAttributes:
		return true
	}
	return ansi.HasOscPrefix(sequence) || ansi.HasCsiPrefix(sequence) && len(sequence) > 2 && bytes.ContainsAny(sequence[2:3], "?<=>")
}
