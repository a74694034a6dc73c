//go:build !linux

package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"time"

	"github.com/belay/belay/internal/guard/sandbox/keeper"
	"github.com/belay/belay/internal/guard/sandbox/layout"
	"github.com/belay/belay/internal/guard/sandbox/seatbelt"
)

// Probe returns the best back end that works here, which it finds by running a command in it. Nothing
// tells when Belay is inside another Seatbelt sandbox, where its own fails, so the answer is not kept.
func Probe(string) Status {
	if runtime.GOOS != "darwin" {
		return Off("Belay has no sandbox for " + runtime.GOOS)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	trial := &layout.Layout{Rules: map[string]layout.Access{"/a": layout.Write, "/a/b/c": layout.Read, "/d": layout.Hide}, Pins: []string{"/a/b"}}
	if output, err := exec.CommandContext(ctx, seatbelt.Program, "-p", seatbelt.Profile(trial), "/usr/bin/true").CombinedOutput(); err != nil {
		return Off(fmt.Sprintf("Seatbelt does not work here (%v: %s)", err, bytes.TrimSpace(output)))
	}
	return newStatus(Seatbelt, 0, "macOS shares localhost with commands, and lets a process that leaves its group outlive Belay")
}

func startKeeper(Status, keeper.Setup, []string) (backend, []bool, error) {
	return nil, nil, errors.ErrUnsupported
}
