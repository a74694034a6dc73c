package catalog

import (
	_ "embed"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/llm"
)

//go:generate go run ./generate -version v0.52.86 -out models.tsv

// table has a row for each model, after a header of comments that names the columns. It is searched
// as text, so that a lookup parses one row and nothing else.
//
//go:embed models.tsv
var table string

// Model is what Belay knows about one model at one provider.
type Model struct {
	Provider      string     `json:"provider"`
	ID            string     `json:"id"`
	Name          string     `json:"name"`          // empty if the model is not in the catalogue
	ContextWindow int        `json:"contextWindow"` // in tokens; 0 if unknown
	MaxOutput     int        `json:"maxOutput"`     // in tokens; 0 if unknown
	Reasons       bool       `json:"reasons"`
	Images        bool       `json:"images"`
	Efforts       []string   `json:"efforts,omitempty"` // the provider's own words, lowest first
	Price         *llm.Price `json:"price"`             // nil if unpriced
}

// Known reports whether the catalogue describes m. If not, Reasons and Images say nothing.
func (m Model) Known() bool { return m.Name != "" }

// Lookup returns a provider's model, and whether the catalogue has it. An id with no date matches
// its dated release. The result always carries the provider and id that were asked for.
func Lookup(provider, id string) (Model, bool) {
	prefix := "\n" + provider + "\t" + id
	if i := strings.Index(table, prefix+"\t"); i >= 0 {
		if m := parseRow(table[i+1:]); m.ID == id {
			return m, true
		}
	}
	if i := strings.Index(table, prefix+"-20"); i >= 0 {
		if m := parseRow(table[i+1:]); len(m.ID) == len(id)+len("-20060102") {
			m.ID = id
			return m, true
		}
	}
	return Model{Provider: provider, ID: id}, false
}

// Models returns the whole catalogue, grouped by provider.
func Models() []Model {
	var models []Model
	for row := range strings.Lines(table) {
		if !strings.HasPrefix(row, "#") {
			models = append(models, parseRow(row))
		}
	}
	return models
}

// parseRow reads the first row of rows. An empty number is zero.
func parseRow(rows string) Model {
	row, _, _ := strings.Cut(rows, "\n")
	col := strings.Split(strings.TrimSuffix(row, "\r"), "\t")
	number := func(i int) float64 {
		n, _ := strconv.ParseFloat(col[i], 64)
		return n
	}
	m := Model{
		Provider: col[0], ID: col[1], Name: col[2],
		ContextWindow: int(number(3)), MaxOutput: int(number(4)),
		Reasons: col[5] == "true", Images: col[6] == "true",
	}
	if col[7] != "" {
		m.Efforts = strings.Split(col[7], ",")
	}
	if len(col) > 8 {
		m.Price = &llm.Price{Input: number(8), CacheRead: number(9), CacheWrite: number(10), Output: number(11)}
	}
	return m
}
