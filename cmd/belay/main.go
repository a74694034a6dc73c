// Belay is a coding agent that you can leave alone.
package main

import (
	"os"

	"github.com/belay/belay/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], cli.System{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ()}))
}
