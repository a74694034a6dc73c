package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/tools/mcp"
	"github.com/belay/belay/internal/tools/mcp/oauth"
)

type mcpAddOptions struct {
	*globals
	entry        mcp.Entry
	env, headers []string
}

func newMCPAddCommand(g *globals) *cobra.Command {
	o := &mcpAddOptions{globals: g}
	cmd := &cobra.Command{
		Use:   "add NAME (URL | -- COMMAND [ARG...])",
		Short: "Add a server to your mcp.json",
		Long: "Add a server to your mcp.json, keeping its comments. Nothing is started. Write a secret as\n" +
			"'${NAME}', in single quotes, and it is read from the environment each time instead of being stored.",
		Example: `  belay mcp add memory -- npx -y @modelcontextprotocol/server-memory
  belay mcp add db --env 'DATABASE_URL=${DATABASE_URL}' -- db-server --read-only
  belay mcp add tracker https://mcp.example.com/mcp --header 'Authorization: Bearer ${TRACKER_TOKEN}'`,
		RunE: func(_ *cobra.Command, args []string) error { return o.run(args) },
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("cannot read the flags (%w); if that one is the server's, put -- before its command", err)
	})
	f := cmd.Flags()
	f.StringArrayVarP(&o.env, "env", "e", nil, "give the program a variable, as `NAME=VALUE`")
	f.StringArrayVarP(&o.headers, "header", "H", nil, "send a header, as `'Name: value'`")
	f.StringVar(&o.entry.URL, "url", "", "the server's `address`, which may also follow NAME")
	f.StringVar((*string)(&o.entry.Exposure), "exposure", "", "`how` the model learns of its tools: direct, deferred, codemode or hidden (default by size)")
	f.StringVar(&o.entry.OAuth.ClientID, "client-id", "", "OAuth client `id`, for a server that does not register clients itself")
	f.StringVar(&o.entry.OAuth.CallbackURL, "callback-url", "", "OAuth redirect `address` on this machine, if the client has a fixed one")
	f.StringVar(&o.entry.OAuth.Scope, "scope", "", "OAuth `scopes` to ask for, with spaces between")
	return cmd
}

func (o *mcpAddOptions) run(args []string) error {
	if err := o.complete(args); err != nil {
		return err
	}
	store, _, err := o.configStore()
	if err != nil {
		return err
	}
	path := mcp.UserFile(store.Home)
	if err := mcp.Add(path, args[0], o.entry); err != nil {
		return err
	}
	fmt.Fprintf(o.Stdout, "Added %q to %s. Try it with `belay mcp list --check`.\n", args[0], path)
	return nil
}

// complete adds the arguments and the repeated flags to the entry.
func (o *mcpAddOptions) complete(args []string) (err error) {
	e := &o.entry
	switch {
	case len(args) == 1 && e.URL != "":
	case len(args) < 2 || e.URL != "":
		return errors.New("give a name, and then either a URL or -- and a command")
	case len(args) == 2 && strings.Contains(args[1], "://"):
		e.URL = args[1]
	default:
		e.Command, e.Args = args[1], args[2:]
	}
	if e.URL == "" {
		if len(o.headers) > 0 || e.OAuth != (oauth.Settings{}) {
			return errors.New("headers and OAuth are for a server with a URL; give a program its secrets with --env")
		}
		e.Env, err = splitPairs(o.env, "=", "--env NAME=VALUE")
		return err
	}
	if len(o.env) > 0 {
		return errors.New("--env is for a program; give a server with a URL its secrets with --header")
	}
	e.Type = mcp.HTTP
	e.Headers, err = splitPairs(o.headers, ":", "--header 'Name: value'")
	return err
}

// splitPairs does not quote a malformed pair, which may be a bare secret.
func splitPairs(pairs []string, separator, form string) (map[string]string, error) {
	table := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, separator)
		if !ok {
			return nil, fmt.Errorf("a value has no %q; write %s", separator, form)
		}
		table[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return table, nil
}
