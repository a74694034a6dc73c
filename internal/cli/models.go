package cli

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/llm/catalog"
	"github.com/belay/belay/internal/sys/fault"
)

func newModelsCommand(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "models",
		Short: "List the models that Belay knows, with their prices",
		Long: "List the built-in catalogue. Prices are US dollars for a million tokens, and * marks a provider's\n" +
			"default. A model that is not listed still works, but its cost is reported as unknown.",
		Example: "  belay models --provider anthropic\n  belay models --json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return runModels(g, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func runModels(g *globals, asJSON bool) error {
	models := catalog.Models()
	if name := g.given("provider"); name != "" {
		p, ok := catalog.FindProvider(name)
		if !ok {
			return fault.New("unknown_provider", "there is no provider %q; `belay info` lists them", name)
		}
		models = slices.DeleteFunc(models, func(m catalog.Model) bool { return m.Provider != p.ID })
	}
	if asJSON {
		return g.printJSON(models)
	}
	if len(models) == 0 {
		fmt.Fprintln(g.Stderr, "The catalogue has no models for that provider; give --model any id that it serves.")
		return nil
	}
	w := g.table()
	fmt.Fprintln(w, "PROVIDER\tMODEL\tCONTEXT\tINPUT\tOUTPUT")
	for _, m := range models {
		id, window, input, output := m.ID, "?", "?", "?"
		if p, _ := catalog.FindProvider(m.Provider); p.DefaultModel == m.ID {
			id += " *"
		}
		if m.ContextWindow > 0 {
			window = strconv.Itoa(m.ContextWindow/1000) + "k"
		}
		if m.Price != nil {
			input, output = fmt.Sprintf("$%.2f", m.Price.Input), fmt.Sprintf("$%.2f", m.Price.Output)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", m.Provider, id, window, input, output)
	}
	return w.Flush()
}
