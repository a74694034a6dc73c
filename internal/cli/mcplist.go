package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/sys/text"
	"github.com/belay/belay/internal/tools/mcp"
)

type mcpListOptions struct {
	*globals
	asJSON, check bool
}

// mcpListing is one server, with its secrets masked.
type mcpListing struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	mcp.Entry
	Cwd      string `json:"cwd,omitempty"`
	Disabled bool   `json:"disabled"`
	// These are set by --check.
	Status   string   `json:"status,omitempty"` // ok or failed
	Tools    []string `json:"tools,omitempty"`
	Problems []string `json:"problems,omitempty"`
}

func newMCPListCommand(g *globals) *cobra.Command {
	o := &mcpListOptions{globals: g}
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the servers, with their secrets masked",
		Long:    "List the servers, with their secrets masked. None is started or contacted unless you give --check.",
		Example: "  belay mcp list\n  belay mcp list --check --json | jq '.[].tools'",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print a JSON array")
	cmd.Flags().BoolVar(&o.check, "check", false, "connect to each server, list its tools afresh, and exit 1 if any fails")
	return cmd
}

func (o *mcpListOptions) run(ctx context.Context) error {
	setup, err := o.mcpSetup()
	if err != nil {
		return err
	}
	listings := make([]mcpListing, len(setup.servers))
	for i, s := range setup.servers {
		s = s.Masked()
		listings[i] = mcpListing{Name: s.Name, Source: s.File, Cwd: s.Cwd, Disabled: s.Disabled, Entry: mcp.Entry{
			Type: s.Transport, Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers, OAuth: s.OAuth, Exposure: s.Exposure,
		}}
	}
	if o.check {
		o.connect(ctx, setup, listings)
	}
	if o.asJSON {
		err = o.printJSON(listings)
	} else {
		err = o.print(listings)
	}
	if err == nil && slices.ContainsFunc(listings, func(l mcpListing) bool { return l.Status == "failed" }) {
		return exitCode(1)
	}
	return err
}

// connect checks schemas against the wire that refuses the most.
func (o *mcpListOptions) connect(ctx context.Context, setup mcpSetup, listings []mcpListing) {
	pool := o.mcpPool(setup.home)
	defer pool.Close()
	tools, problems := pool.Check(ctx, setup.servers, setup.cwd, catalog.WireAnthropic)
	for i := range listings {
		l := &listings[i]
		if !l.Disabled {
			l.Status = "ok"
		}
		for _, t := range tools {
			if t.Server == l.Name {
				l.Tools = append(l.Tools, t.Name)
			}
		}
		for _, p := range problems {
			switch {
			case p.Server != l.Name:
			case p.Tool == "":
				l.Status, l.Problems = "failed", append(l.Problems, p.Err.Error())
			default:
				l.Problems = append(l.Problems, p.Error())
			}
		}
	}
}

func (o *mcpListOptions) print(listings []mcpListing) error {
	if len(listings) == 0 {
		fmt.Fprintln(o.Stdout, "There are no MCP servers. Add one with `belay mcp add`.")
	}
	rows := o.rows()
	for _, l := range listings {
		rows.add(text.Clean(l.Name), cmp.Or(l.URL, strings.Join(append([]string{l.Command}, l.Args...), " ")))
		rows.add("  from", l.Source)
		rows.add("  env", strings.Join(slices.Sorted(maps.Keys(l.Env)), ", "))
		rows.add("  headers", strings.Join(slices.Sorted(maps.Keys(l.Headers)), ", "))
		rows.add("  exposure", string(l.Exposure))
		if l.Disabled {
			l.Status = "disabled"
		}
		rows.add("  status", l.Status)
		rows.add("  tools", strings.Join(l.Tools, ", "))
		for _, problem := range l.Problems {
			rows.add("  problem", problem)
		}
	}
	return rows.Flush()
}
