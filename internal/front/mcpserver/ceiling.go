package mcpserver

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay/belay/internal/guard/ceiling"
	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/state/store"
	"github.com/belay/belay/internal/sys/text"
)

const maxDraftBytes = 1 << 20

type ceilingInput struct {
	Draft            any      `json:"draft,omitempty" jsonschema:"a whole ceiling to review in place of the saved one, as an object or as its text; it is never saved"`
	ExpectedCommands []string `json:"expected_commands,omitempty" jsonschema:"shell commands to judge as general_worker would, under the draft if there is one"`
	Offset           int      `json:"offset,omitempty" jsonschema:"the next_offset of an earlier page"`
}

type ceilingOutput struct {
	ceilingPlace
	Ceiling          *document   `json:"ceiling" jsonschema:"the saved ceiling, or null"`
	Effective        effective   `json:"effective" jsonschema:"what jobs could do, under the draft if there is one"`
	History          history     `json:"history"`
	Review           review      `json:"review" jsonschema:"of the draft, or else of the saved ceiling"`
	ExpectedCommands []judgement `json:"expected_commands,omitempty"`
	NextOffset       int         `json:"next_offset,omitempty" jsonschema:"present if a list goes on"`
}

// document is a ceiling in the form of its file.
type document struct {
	Version       int      `json:"version"`
	Allow         []string `json:"allow,omitempty"`
	Deny          []string `json:"deny,omitempty"`
	Exceptions    []string `json:"exceptions,omitempty"`
	ReadRoots     []string `json:"read_roots,omitempty"`
	WriteRoots    []string `json:"write_roots,omitempty"`
	AllowHosts    []string `json:"allow_hosts,omitempty"`
	Sandbox       string   `json:"sandbox,omitempty"`
	CommandPolicy string   `json:"command_policy,omitempty"`
	MaxProfile    string   `json:"max_profile,omitempty"`
}

type effective struct {
	Profiles        []profile `json:"profiles"`
	Sandbox         string    `json:"sandbox"`
	SandboxRequired bool      `json:"sandbox_required"`
	CommandPolicy   string    `json:"command_policy"`
}

type history struct {
	DeniedRules []deniedRule `json:"denied_rules" jsonschema:"the project's last 1,000 denials, grouped, the most frequent first"`
}

type deniedRule struct {
	Rule    string           `json:"rule" jsonschema:"the entry that would allow it, or if list is absent the rule that refused it"`
	List    string           `json:"list,omitempty" jsonschema:"the key of the ceiling that the entry belongs in"`
	Risk    policy.RiskClass `json:"risk"`
	Count   int              `json:"count"`
	Lifted  bool             `json:"lifted" jsonschema:"the reviewed ceiling allows it"`
	Source  string           `json:"source"`
	Example string           `json:"example"`
	Remedy  string           `json:"remedy"`
	LastAt  time.Time        `json:"last_at"`
}

type review struct {
	OK       bool                   `json:"ok" jsonschema:"no rule conflicts with a hard deny"`
	Rules    []ceiling.ReviewedRule `json:"rules"`
	Warnings []string               `json:"warnings"`
}

func (s *Server) ceiling(ctx context.Context, _ *mcp.CallToolRequest, in ceilingInput) (out ceilingOutput, err error) {
	draft := jsonText(in.Draft)
	if err := cmp.Or(within("the size of draft", len(draft), maxDraftBytes), within("the length of expected_commands", len(in.ExpectedCommands), maxItems), within("offset", in.Offset, maxDraftBytes)); err != nil {
		return out, err
	}
	l, err := s.limits(ctx, draft)
	if err != nil {
		return out, err
	}
	out.ceilingPlace = ceilingPlace{l.Saved.Path, l.Saved.Present}
	out.Effective = effective{Profiles: profiles(l), Sandbox: l.Sandbox.String(), SandboxRequired: l.Judged.RequireSandbox, CommandPolicy: "allowlist"}
	if l.Judged.Denylist {
		out.Effective.CommandPolicy = "denylist"
	}
	out.Review = review{OK: l.Review.OK, Warnings: brief(slices.Compact(slices.Concat(l.Saved.Warnings, l.Review.Warnings)))}
	denied := deniedRules(l.Review)
	judged := judge(cmp.Or(l.Policies[policy.GeneralWorker], l.Policies[policy.ResearchReadonly]), in.ExpectedCommands)
	saved := documentOf(l.Saved)
	return fit(maxItems, func(n int) (ceilingOutput, error) {
		out.History.DeniedRules, out.Review.Rules = window(denied, in.Offset, n), window(l.Review.Rules, in.Offset, n)
		out.ExpectedCommands = window(judged, in.Offset, n)
		longest, page := max(len(denied), len(l.Review.Rules), len(judged)), saved
		for _, list := range []*[]string{&page.Allow, &page.Deny, &page.Exceptions, &page.ReadRoots, &page.WriteRoots, &page.AllowHosts} {
			longest, *list = max(longest, len(*list)), window(*list, in.Offset, n)
		}
		if l.Saved.Present {
			out.Ceiling = &page
		}
		if in.Offset+n < longest {
			out.NextOffset = in.Offset + n
		}
		return out, nil
	})
}

func documentOf(f *ceiling.File) document {
	written := func(rules []policy.Rule) (all []string) {
		for _, rule := range rules {
			all = append(all, rule.String())
		}
		return all
	}
	d := document{
		Version: 2, Allow: written(f.Allow), Deny: written(f.Deny), Exceptions: written(f.Exceptions),
		ReadRoots: f.ReadRoots, WriteRoots: f.WriteRoots, AllowHosts: f.AllowHosts, MaxProfile: string(f.MaxProfile),
	}
	if f.RequireSandbox {
		d.Sandbox = "required"
	}
	if f.Denylist {
		d.CommandPolicy = "denylist"
	}
	return d
}

func deniedRules(r *ceiling.Review) (groups []deniedRule) {
	index := map[string]int{}
	for i, d := range slices.Concat(r.Remaining, r.Lifted) {
		g := groupOf(d)
		g.Lifted = i >= len(r.Remaining)
		key := g.List + " " + g.Rule
		if _, known := index[key]; !known {
			index[key], groups = len(groups), append(groups, g)
		}
		group := &groups[index[key]]
		if group.Count++; d.Time.After(group.LastAt) {
			group.LastAt = d.Time
		}
	}
	slices.SortStableFunc(groups, func(a, b deniedRule) int { return b.Count - a.Count })
	return groups
}

func groupOf(d store.Denial) deniedRule {
	g := deniedRule{
		Rule: cmp.Or(d.Rule, d.Source), Risk: policy.ClassOther, Source: d.Source,
		Example: text.Line(d.Message, 200), Remedy: text.Line(inToolTerms(d.Remedy), 300),
	}
	if list, entry := ceiling.Suggest(d); list != "" {
		g.List, g.Rule = list, entry
	}
	if rule, err := policy.ParseRule(g.Rule); err == nil {
		g.Risk = policy.Classify(rule)
	} else if g.List == "allow_hosts" {
		g.Risk = policy.ClassNetwork
	} else if strings.HasSuffix(g.List, "_roots") {
		g.Risk = policy.ClassFilesystem
	}
	g.Rule = clip(g.Rule, clipBytes)
	return g
}
