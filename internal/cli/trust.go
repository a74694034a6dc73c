package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/sys/text"
)

type trustOptions struct {
	*globals
	revoke, dryRun bool
}

func newTrustCommand(g *globals) *cobra.Command {
	o := &trustOptions{globals: g}
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let this project's files choose the provider, its address and its key",
		Long: "A project's belay.config.json and .env set preferences, but not where your code and keys go, until\n" +
			"you trust them. Trust is for the files as they are now: one that changes is untrusted again.",
		Example: `  belay trust --dry-run   # show what the files set
  belay trust
  belay trust --revoke`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return o.run() },
	}
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "only show what the files set")
	cmd.Flags().BoolVar(&o.revoke, "revoke", false, "stop trusting the files")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "revoke")
	return cmd
}

func (o *trustOptions) run() error {
	store, cwd, err := o.configStore()
	if err != nil {
		return err
	}
	if o.revoke {
		return o.withdraw(store, cwd)
	}
	files, err := store.Project(cwd)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		fmt.Fprintln(o.Stdout, "There is nothing to trust: this project has no belay.config.json, and no .env with anything for Belay.")
		return nil
	}
	if !o.dryRun {
		if err := store.Trust(files); err != nil {
			return err
		}
	}
	w := o.table()
	for _, f := range files {
		o.warn(f.Warnings()...)
		fmt.Fprintf(w, "%s (%s)\n", text.Clean(f.Path), f.Trust)
		for _, c := range f.Claims() {
			// A value is shown whole, as the end of a long address is what decides where it leads.
			fmt.Fprintf(w, "  %s\t%+q", c.Name, c.Value)
			if c.NeedsTrust {
				fmt.Fprint(w, " (needs trust)")
			}
			fmt.Fprintln(w)
		}
	}
	if !o.dryRun {
		fmt.Fprintln(w, "A base URL set here receives your code, and the provider's key from your environment. To undo: belay trust --revoke")
	}
	return w.Flush()
}

func (o *trustOptions) withdraw(store *config.Store, cwd string) error {
	paths, err := store.Revoke(cwd)
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		fmt.Fprintln(o.Stdout, "Nothing here was trusted.")
	}
	for _, path := range paths {
		fmt.Fprintf(o.Stdout, "%s (%s)\n", text.Clean(path), config.Untrusted)
	}
	return nil
}
