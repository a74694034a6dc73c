package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/front/mcpserver"
	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/userfile"
)

const maxGuideBytes = 1 << 20

type mcpInstallOptions struct {
	*globals
	scope, prefix string
	dryRun, force bool
}

func newMCPInstallCommand(g *globals) *cobra.Command {
	o := &mcpInstallOptions{globals: g}
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Set Claude Code or Codex up to hand jobs to Belay",
		Long: "Write a skill and a slash command into .claude/, which teach the calling agent to propose a ceiling for you\n" +
			"to approve, and print the lines that register `belay mcp serve`. It changes no other program's settings.",
		Example: "  belay mcp install\n  belay mcp install --scope user --dry-run",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return o.run() },
	}
	f := cmd.Flags()
	choiceFlag(f, &o.scope, "scope", "whose .claude folder", "project", "user")
	f.BoolVar(&o.dryRun, "dry-run", false, "only say what would be written")
	f.BoolVar(&o.force, "force", false, "replace files that differ")
	prefixFlag(f, &o.prefix)
	return cmd
}

func (o *mcpInstallOptions) run() error {
	project, err := o.project()
	if err != nil {
		return err
	}
	top := project.Workspace
	if o.scope == "user" {
		top = project.UserHome
	}
	for _, guide := range mcpserver.Guides(o.prefix) {
		name := filepath.Join(".claude", guide.Path)
		did, err := o.install(top, name, guide.Content)
		if err != nil {
			return fault.New("install_failed", "cannot write %s (%w); fix that, or choose another --scope", filepath.Join(top, name), err)
		}
		fmt.Fprintf(o.Stdout, did+"\n", filepath.Join(top, name))
	}
	return o.printRegistration()
}

// install returns a format that says what it did with the file.
func (o *mcpInstallOptions) install(top, name, content string) (string, error) {
	path := filepath.Join(top, name)
	existing, _ := userfile.Read(path, maxGuideBytes)
	switch _, err := os.Lstat(path); {
	case strings.ReplaceAll(existing, "\r\n", "\n") == content:
		return "%s is up to date.", nil
	case !errors.Is(err, fs.ErrNotExist) && !o.force:
		return "Kept %s, which differs; --force replaces it.", err
	case o.dryRun:
		return "Would write %s.", nil
	}
	if o.scope == "user" {
		return "Wrote %s.", errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666))
	}
	// A cloned repository's links must not lead the write out of it.
	root, err := os.OpenRoot(top)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return "", err
	}
	return "Wrote %s.", root.WriteFile(name, []byte(content), 0o666)
}

func (o *mcpInstallOptions) printRegistration() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	words := []string{self, "mcp", "serve"}
	if o.prefix != mcpserver.DefaultPrefix {
		words = append(words, "--tool-prefix", o.prefix)
	}
	// Claude Code's project scope is a file to commit, where this machine's path has no place.
	scope := map[string]string{"project": "local", "user": "user"}[o.scope]
	key := "ANTHROPIC_API_KEY"
	for _, p := range catalog.Providers() {
		if len(p.KeyEnv) > 0 && o.getenv(p.KeyEnv[0]) != "" {
			key = p.KeyEnv[0]
			break
		}
	}
	fmt.Fprintf(o.Stdout, `
Register the server with Claude Code:
  claude mcp add --scope %s belay -- %s
Or with Codex:
  codex mcp add belay -- %[2]s
Codex keeps your variables from its servers. Store your key with `+"`belay config set apiKey`"+`, or add
env_vars = [%q] under [mcp_servers.belay] in ~/.codex/config.toml.
`, scope, script(words), key)
	return nil
}
