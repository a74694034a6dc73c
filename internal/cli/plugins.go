package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/define"
	"github.com/belay/belay/internal/define/bundle"
	"github.com/belay/belay/internal/state/config"
	"github.com/belay/belay/internal/sys/text"
)

type pluginsOptions struct {
	*globals
	json, force bool
}

func newPluginsCommand(g *globals) *cobra.Command {
	o := &pluginsOptions{globals: g}
	cmd := &cobra.Command{
		Use:     "plugins",
		Aliases: []string{"plugin"},
		Short:   "List, install and remove plugins",
		Long: "A plugin is a folder with a plugin.json that contributes MCP servers, skills and agents. Installing one\n" +
			"runs nothing: it counts only once your own config enables it. Claude Code's plugins work too.",
		Example: `  belay plugins add owner/repo
  belay config set plugins.NAME.enabled true
  belay plugins list`,
	}
	o.listByDefault(cmd, "List the plugins, with what each contributes or why it failed", &o.json, o.list)
	add := &cobra.Command{
		Use:     "add SOURCE",
		Aliases: []string{"install"},
		Short:   "Install a plugin from GitHub, a Git URL or a folder, without enabling it",
		Example: "  belay plugins add owner/repo\n  belay plugins add ./my-plugin --force",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return o.install(cmd.Context(), args[0], o.add) },
	}
	add.Flags().BoolVar(&o.force, "force", false, "replace a plugin of the same name")
	cmd.AddCommand(add, &cobra.Command{
		Use:     "remove NAME",
		Aliases: []string{"rm", "uninstall"},
		Short:   "Delete a plugin, and its entry in your config",
		Example: "  belay plugins remove my-plugin",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return o.remove(args[0]) },
	})
	return cmd
}

func contents(p define.PluginReport) string {
	return strings.Join([]string{text.Count(len(p.Skills), "skill"), text.Count(len(p.Agents), "agent"), text.Count(len(p.MCPServers), "MCP server")}, ", ")
}

func (o *pluginsOptions) warnAbout(p define.PluginReport) {
	for _, warning := range p.Warnings {
		o.warn(p.Name + ": " + warning)
	}
}

func (o *pluginsOptions) list(lib define.Library) error {
	listed := lib.Reports()
	if o.json {
		return o.printJSON(listed)
	}
	if len(listed) == 0 {
		fmt.Fprintf(o.Stdout, "No plugin is installed; add one with `belay plugins add SOURCE`. The packs %s are built in.\n", strings.Join(config.Packs(), ", "))
		return nil
	}
	w := o.table()
	fmt.Fprintln(w, "NAME\tVERSION\tSTATE\tCONTENTS")
	for _, p := range listed {
		o.warnAbout(p)
		state := "disabled"
		if p.Error != "" {
			state = "failed"
		} else if p.Enabled {
			state = "enabled"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", text.Line(p.Name, 64), text.Line(cmp.Or(p.Version, "-"), 20), state, text.Line(cmp.Or(p.Error, contents(p)), 400))
	}
	return w.Flush()
}

func (o *pluginsOptions) add(ctx context.Context, lib define.Library, source bundle.Source) error {
	p, err := lib.PluginStore().Install(ctx, source, o.force, o.Environ)
	if err != nil {
		return err
	}
	if p.Err != nil {
		return p.Err
	}
	skills, _ := define.SkillsIn(p)
	if err := lib.SkillStore().Approve(skills...); err != nil {
		o.warn(err.Error())
	}
	d := lib.Report(p)
	o.warnAbout(d)
	fmt.Fprintf(o.Stdout, "Installed %s in %s: %s.\n", p.Name, p.Dir, contents(d))
	if d.Enabled {
		fmt.Fprintln(o.Stdout, "Your config already enables it.")
	} else {
		fmt.Fprintf(o.Stdout, "Nothing was run or enabled. When you have read it: belay config set plugins.%s.enabled true\n", p.Name)
	}
	return nil
}

func (o *pluginsOptions) remove(name string) error {
	lib, err := o.library()
	if err != nil {
		return err
	}
	store, _, err := o.configStore()
	if err != nil {
		return err
	}
	if err := lib.PluginStore().Remove(name); err != nil {
		return err
	}
	fmt.Fprintf(o.Stdout, "Removed %s.\n", text.Visible(name))
	// An entry that stayed would enable the next plugin of this name, unread.
	if slices.Contains(lib.Settings.PluginNames(), name) {
		_, err = store.Unset("plugins." + name)
	}
	return err
}
