// Belay is a coding agent that you can leave alone.
package main

import (
	"os"

	"github.com/belay/belay/internal/cli"
	"github.com/belay/belay/internal/guard/sandbox"
	_ "github.com/belay/belay/internal/sys/prefault" // shortens the start
	"github.com/belay/belay/internal/tools/codemode"
)

func main() {
	sandbox.Main()  // returns unless this process was started as the sandbox's helper
	codemode.Main() // likewise, unless it was started to run a script
	os.Exit(cli.Main(os.Args[1:], cli.System{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ()}))
}
