package policy

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/belay/belay/internal/event"
	"github.com/belay/belay/internal/guard/policy/program"
	"github.com/belay/belay/internal/guard/shellparse"
	"github.com/belay/belay/internal/sys/slashpath"
	"github.com/belay/belay/internal/sys/text"
)

const (
	useWorker = "run with --profile general_worker or developer"
	// maxPathBytes is the longest path that the kernel would open.
	maxPathBytes = 4096
)

// use is one use of a resolved path.
type use struct {
	path        string
	write, tree bool
	scratch     bool // the path is in the run's own temporary folder
	// The rest describe a command's use, and are false for a file tool's.
	within    bool // the path is a folder, in which the program writes what it likes
	folder    bool // the program makes a folder there
	sandboxed bool // the kernel holds the command to the policy
	unlikely  bool // the command gets there only if a cd fails or is skipped
}

func (u use) subject(key string) subject {
	if u.write {
		return subject{verb: verbWrite, text: key}
	}
	return subject{verb: verbRead, text: key}
}

func (j *judge) describe(u use) string {
	if u.write {
		return "writing " + j.places.show(u.path)
	}
	return "reading " + j.places.show(u.path)
}

// file judges one use of a path.
func (j *judge) file(u use) {
	key := j.places.key(u.path)
	s := u.subject(key)
	j.forbid(u, key)
	if u.write && j.Mode == Plan {
		j.refuseInPlan()
	}
	if !u.scratch {
		j.restrict(s, func() string { return j.describe(u) })
	}
	j.guardHistory(u, s)
	inside := u.scratch || j.inside(key, u.write)
	if !inside && u.write && u.sandboxed && !u.unlikely {
		j.Widening.Writable = append(j.Widening.Writable, j.widening(u))
	}
	for _, profile := range j.profiles {
		switch {
		case u.write && profile == ResearchReadonly:
			j.add(Decision{
				Verdict: Deny, Source: SourceProfile, Rule: string(profile), Actionable: true,
				Reason: j.describe(u) + " is not open to a read-only profile", Remedy: useWorker,
			})
		case inside && u.write && profile == Assistant && !u.within:
			o := objection{scope: verbWrite.of(QuoteGlob(u.path)), Decision: Decision{
				Verdict: Ask, Source: SourceProfile, Rule: string(profile), Actionable: true,
				Reason: j.describe(u) + " needs approval", Remedy: useWorker,
			}}
			if slashpath.Within(j.places.workspaceKey, key) {
				o.scope = verbWrite.of("{workspace}/**")
			}
			j.object(s, o)
		case inside:
		case profile == Developer && j.spec.Sandbox.Files && (!u.write || u.unlikely && u.sandboxed):
		default:
			j.leave(u, s, profile.otherwise())
		}
	}
}

// widening returns the path that the sandbox must open for a use. It ends in a slash if it is a folder yet to be made.
func (j *judge) widening(u use) string {
	if (u.folder || u.within) && !j.shell.Holds(path.Split(u.path)) {
		return filepath.FromSlash(u.path + "/")
	}
	return filepath.FromSlash(u.path)
}

// liftAdvice ends the remedy for a limit that a session keeps.
const liftAdvice = " (in this session, with --lift-limits)"

// forbid applies the hard denies and --protect.
func (j *judge) forbid(u use, key string) {
	l := j.places
	secret := l.secret(key)
	if secret == "" && u.tree && (u.write || !u.sandboxed) { // else the sandbox hides what lies below
		secret = l.secretBelow(key)
	}
	if secret != "" {
		j.add(Decision{
			Verdict: Deny, Source: SourceHardDeny, Rule: u.subject(key).verb.of(l.show(secret)),
			Reason: j.describe(u) + " would reach credentials or Belay's own state, in " + l.show(secret),
			Remedy: "no setting allows this; do without it, or leave that step to a person",
		})
	}
	if !u.write || u.scratch {
		return
	}
	if control := l.control(key, u.tree); control != "" {
		j.add(Decision{
			Verdict: Deny, Source: SourceHardDeny, Rule: verbWrite.of(l.show(control)),
			Reason: j.describe(u) + " would change what controls Belay, Git or another agent",
			Remedy: "no setting allows this; leave that change to a person",
		})
	}
	if glob := l.protected(key, u.tree); glob != "" && !u.within {
		j.add(Decision{
			Verdict: Deny, Source: SourceProtect, Rule: "--protect " + glob, Actionable: true,
			Reason: l.show(u.path) + " is protected for this run",
			Remedy: "leave it as it is, or run without --protect " + glob + liftAdvice,
		})
	}
}

// leave objects to a use outside the workspace and its roots. Containment comes before the allow
// rules, so they can answer its question but not lift its denial.
func (j *judge) leave(u use, s subject, verdict Verdict) {
	roots := "read_roots"
	if u.write {
		roots = "write_roots"
	}
	remedy, change := addToCeiling("add its folder", roots, "")
	if u.write {
		remedy, change = j.writeRemedy(u)
	}
	misplaced := u.write && j.scratch != "" && !j.spec.Sandbox.PrivateTemp && j.isScratch(u.path, "") && (!u.tree || u.path != j.places.temp)
	if misplaced {
		remedy, change = "put temporary files in "+j.scratch, event.CeilingChange{}
	}
	j.object(s, objection{scope: s.verb.of(QuoteGlob(u.path)), firm: verdict == Deny || j.places.secretBelow(s.text) != "", Decision: Decision{
		Verdict: verdict, Source: SourceContainment, Rule: roots, Actionable: true,
		Reason: j.describe(u) + " is outside the workspace", Remedy: remedy, Ceiling: change, Misplaced: misplaced,
	}})
}

// writeRemedy names the write root that would allow a use, if there can be one.
func (j *judge) writeRemedy(u use) (string, event.CeilingChange) {
	root, first := path.Dir(u.path), ""
	if u.within || j.places.unfitToWrite(root) != "" {
		root = u.path
		if !u.within && !u.folder && !j.shell.Holds(path.Split(root)) {
			first = "create it, and then " // or it would be made as a folder
		}
	}
	if j.places.unfitToWrite(root) != "" {
		return "name what is to change in it, one folder at a time", event.CeilingChange{}
	}
	return addToCeiling(first+"run with --add-dir "+text.ShellWord(root)+", or add that", "write_roots", "")
}

// commandFile judges a file that a command names, from each folder in which the command may run.
func (j *judge) commandFile(f program.File, dirs []string, sandboxed bool) {
	if f.Dynamic && strings.HasPrefix(f.Text, "$") || len(f.Text) > maxPathBytes {
		return
	}
	if known, _, cut := strings.Cut(f.Text, "$"); cut && f.Dynamic {
		folder, _ := path.Split(known)
		f.Text, f.Found, f.Tree = folder+"{}", true, false // some file in that folder
	}
	if shellparse.IsAbs(f.Text) {
		dirs = dirs[len(dirs)-1:]
	}
	for i, dir := range dirs {
		name := shellparse.Locate(dir, f.Text)
		if name == "" || isDevice(name) {
			continue
		}
		u := use{
			write: f.Access != program.Read, within: f.Access == program.Within, tree: f.Tree,
			folder: f.Folder, sandboxed: sandboxed, unlikely: i < len(dirs)-1,
		}
		if parent, base := path.Split(name); f.Link && base != "" {
			u.path = path.Join(j.places.resolve(parent), base)
		} else {
			u.path = j.places.resolve(name)
		}
		u.scratch = u.sandboxed && j.isScratch(u.path, f.Text) && (!f.Tree || !slashpath.Within(u.path, j.places.workspace))
		if folder, ok := strings.CutSuffix(u.path, "{}"); ok && f.Found && !j.inside(j.places.key(u.path), u.write) {
			u.path, u.tree = path.Clean(folder), u.tree || !f.Dynamic
		}
		j.file(u)
	}
}

// IsScratch reports whether a path lies in the part of /tmp that is for temporary files.
func (p *Policy) IsScratch(path string) bool { return p.isScratch(clean(path), "") }

// isScratch reports whether a sandboxed command would find a path in its private /tmp. What lies
// beside a workspace or home under the real /tmp is meant for real, and so is outside.
func (p *Policy) isScratch(name, spelling string) bool {
	l := p.places
	top := func(name string) string {
		if !slashpath.Within(l.temp, name) || name == l.temp {
			return ""
		}
		first, _, _ := strings.Cut(name[len(l.temp)+1:], "/")
		return l.temp + "/" + first
	}
	switch mine := top(name); {
	case !slashpath.Within(l.temp, name) || slashpath.Within(l.workspace, name):
		return false
	case mine == "":
		return true
	case mine == top(l.workspace) || mine == top(l.home) || mine == top(l.belayHome) || l.inAny(p.roots, l.key(name)):
		return false
	case path.Dir(l.workspace) == l.temp:
		return !strings.Contains(spelling, "..") && !p.shell.IsDir(mine)
	}
	return true
}

func isDevice(name string) bool {
	device, ok := strings.CutPrefix(name, "/dev/")
	if fd, isFD := strings.CutPrefix(device, "fd/"); isFD {
		return ok && strings.Trim(fd, "0123456789") == ""
	}
	return ok && shellparse.Among(device, "null zero full random urandom stdin stdout stderr tty")
}
