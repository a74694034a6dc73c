package policy

import (
	"cmp"
	"path"
	"slices"

	"github.com/belay/belay/internal/guard/policy/program"
	"github.com/belay/belay/internal/guard/shellparse"
	"github.com/belay/belay/internal/sys/slashpath"
)

// findRiders gives a caveat to each command that needs to run outside the sandbox and brings along
// more than its words show. No rule or grant covers such a command, so a person sees it every time.
func (j *judge) findRiders(cmds []command) {
	rider, unique := "", false
	for _, c := range cmds {
		if len(c.Env) > 0 {
			rider = "a variable set for it"
		} else if c.Wraps || c.Elevated {
			rider = cmp.Or(rider, c.Caveat)
		}
		// The model can rewrite what "sudo make" runs without changing a word of it.
		unique = unique || c.Elevated && (c.Class == ClassBuild || c.Class == ClassOther || c.Foreign)
	}
	for i := range cmds {
		c := &cmds[i]
		switch c.Unique = c.Unique || unique; {
		case !c.Outside:
		case slices.ContainsFunc(c.Command.Args, func(w shellparse.Word) bool { return w.Dynamic || w.Found }):
			c.Caveat = program.ComputedArgument
		case c.Foreign:
			c.Caveat = "a program that is given by its path"
		case c.Class == ClassVCSRemote && !j.inOwnRepository(c):
			c.Caveat = cmp.Or(c.Caveat, "a repository whose hooks and settings are not protected")
		default:
			c.Caveat = cmp.Or(c.Caveat, rider)
		}
	}
}

// inOwnRepository reports whether Git would surely use no repository here but the workspace's, the
// only one whose hooks and settings a sandboxed command cannot have written.
func (j *judge) inOwnRepository(c *command) bool {
	l := j.places
	for _, start := range c.Dirs {
		dir := shellparse.Locate(start, cmp.Or(c.Effects.Dir.Text, "."))
		if dir == "" {
			return false
		}
		for dir = l.resolve(dir); ; dir = path.Dir(dir) {
			// Git takes a name that is no remote's for a path.
			if !slashpath.Within(l.workspaceKey, l.key(dir)) || c.Remote != "" && j.shell.Holds(dir, c.Remote, c.Remote+".git") {
				return false
			}
			if l.key(dir) == l.workspaceKey {
				break
			}
			if j.shell.Holds(dir, ".git", "HEAD") {
				return false
			}
		}
	}
	return true
}

// requireAlone denies a script in which anything that can run code or write would leave the sandbox
// together with the command at index lead.
func (j *judge) requireAlone(cmds []command, lead int, unmodelled string) {
	company := unmodelled
	for i := range cmds {
		switch c := &cmds[i]; {
		case slices.ContainsFunc(c.Redirects, func(r shellparse.Redirect) bool { return r.Write && (r.Dynamic || !isDevice(r.Text)) }):
			company = cmp.Or(company, "a redirection to a file")
		case i == lead || c.Elevated:
		case c.Neutral && i < lead && allWrap(cmds[i:lead]): // what it adds is a rider, which a person sees
		case !c.mayAccompany():
			company = cmp.Or(company, c.label())
		}
	}
	if company == "" || j.Verdict == Deny {
		return
	}
	label := cmds[lead].label()
	j.add(Decision{
		Verdict: Deny, Source: SourceContainment, Rule: RunsAlone,
		Reason: label + " runs outside the sandbox, and would take " + company + " with it",
		Remedy: "run " + label + " by itself, and the rest as a separate command",
	})
}

func allWrap(cmds []command) bool {
	return !slices.ContainsFunc(cmds, func(c command) bool { return !c.Wraps })
}

// mayAccompany reports whether a command is harmless with no sandbox: cd, a plain wrapper or a filter.
func (c *command) mayAccompany() bool {
	return c.Inspects && c.Caveat == "" && len(c.Env) == 0 &&
		(c.Name == "" || c.Wraps || shellparse.Among(c.Name, "cd set true false exit echo printf cat head tail grep wc sort uniq cut tr jq")) &&
		!slices.ContainsFunc(c.Files, func(f program.File) bool { return f.Tree || f.Access != program.Read && !isDevice(f.Text) })
}
