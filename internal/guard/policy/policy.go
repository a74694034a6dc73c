package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/belay/belay/internal/guard/shellparse"
	"github.com/belay/belay/internal/sys/slashpath"
)

// Mode is the value of --permission-mode.
type Mode string

// The modes. Strict decides as Auto does; it differs in which tools the model is shown.
const (
	Auto   Mode = "auto"
	Plan   Mode = "plan"
	Strict Mode = "strict"
)

// Ceiling is a person's standing rules for one project.
type Ceiling struct {
	// Allow adds to what a profile allows, Exceptions also lifts what it denies by name, and Deny
	// wins over both.
	Allow, Deny, Exceptions []Rule
	// ReadRoots and WriteRoots are folders that count as inside. They may start with ~ or {workspace}.
	ReadRoots, WriteRoots []string
	AllowHosts            []string
	// Denylist allows the commands that a profile would refuse only for not being on its list.
	Denylist bool
	// MaxProfile is the highest profile that a program may pick. The default is [GeneralWorker].
	MaxProfile Profile
}

// Spec is all that a policy is made of.
type Spec struct {
	Profile Profile // the default is [Developer]
	Mode    Mode
	// Confirm asks before every write and command, whatever the rules and grants say.
	Confirm bool

	// These folders are absolute and resolved. Commands start in Dir, which defaults to Workspace.
	// The workspace may lie inside BelayHome.
	Workspace, Dir, UserHome, BelayHome string
	// Origin, if set, is the checkout of which the workspace is a worktree. What is denied or protected
	// by its full path there is so here too.
	Origin string
	// Controls lists further files and folders that control Belay or Git, and so cannot be written.
	Controls []string
	// Readable lists the folders inside BelayHome that may be read.
	Readable []string

	Ceiling Ceiling
	// Protect lists globs, relative to the workspace, of files that cannot be written.
	Protect []string
	// AllowHosts lists HOST[:PORT] patterns to allow besides the ceiling's.
	AllowHosts []string
	// ToolHosts lists, by a tool's name, further hosts that only that tool may reach.
	ToolHosts map[string][]string
	// Sandbox says what the kernel really enforces.
	Sandbox struct{ Files, Network, PrivateTemp bool }

	// Resolve follows the links in an absolute path, which need not exist and may hold "..".
	Resolve func(path string) string
	// Aliases, if set, returns the other paths at which mounts show a resolved path, or a part of it.
	Aliases func(path string) []string
	// Links, if set, returns the hard links, in some folders, to the files at and below paths.
	Links func(paths, folders []string) []string
	// ReadDir is [os.ReadDir], for expanding globs and telling folders from files.
	ReadDir func(dir string) ([]fs.DirEntry, error)
}

// Policy is the limits of a run. It never changes, and is safe for concurrent use.
type Policy struct {
	Mode Mode

	scratch   string // the run's folder for temporary files, or ""
	ownEdits  func(paths []string) bool
	planShell bool // plan mode runs commands, which the kernel keeps from writing

	spec   Spec
	places *places
	shell  shellparse.Env
	hosts  []string
	roots  []string // all of the ceiling's, whichever a request picks

	// Narrowing only ever adds to these four, and every entry must agree to an action.
	profiles []Profile
	only     []allowList
	deny     []denial
	ask      []question

	profileRemedy string // in place of the advice to choose another profile

	readRoots, writeRoots     []string
	allow, exceptions, grants []Rule
}

// denial is a deny rule, and whose it is.
type denial struct {
	Rule
	source Source
	file   string // that holds it, if that is not plain from its source
	naming bool   // see [Request.DenyNaming]
}

// question is a rule that reaches as far as a deny rule, and has a person asked instead.
type question struct {
	denial
	name string // as its file has it
}

// hides reports whether d keeps some files from every reader.
func (d denial) hides() bool { return d.verb == verbRead && !d.naming }

// New returns the policy that spec describes, or says what is wrong with it.
func New(spec Spec) (*Policy, error) { return newOn(runtime.GOOS, spec) }

func newOn(goos string, spec Spec) (*Policy, error) {
	spec.Profile, spec.Dir = cmp.Or(spec.Profile, Developer), cmp.Or(spec.Dir, spec.Workspace)
	spec.Ceiling.MaxProfile = cmp.Or(spec.Ceiling.MaxProfile, GeneralWorker)
	if err := spec.check(); err != nil {
		return nil, err
	}
	places, err := newPlaces(goos, &spec)
	if err != nil {
		return nil, err
	}
	p := &Policy{
		Mode: cmp.Or(spec.Mode, Auto), spec: spec, places: places, profiles: []Profile{spec.Profile},
		hosts:      slices.Concat(spec.Ceiling.AllowHosts, spec.AllowHosts),
		allow:      places.bind(spec.Ceiling.Allow),
		exceptions: places.bind(spec.Ceiling.Exceptions),
		deny:       places.bindDenials(spec.Ceiling.Deny, SourceCeiling, ""),
		shell:      shellparse.Env{Dir: filepath.ToSlash(spec.Dir), Home: places.home, ReadDir: spec.ReadDir},
	}
	if spec.Sandbox.Files {
		p.shell.Temp = places.temp
	}
	for _, root := range spec.Ceiling.ReadRoots {
		p.readRoots = append(p.readRoots, places.root(root))
	}
	for _, root := range spec.Ceiling.WriteRoots {
		dir := places.root(root)
		if why := places.unfitToWrite(dir); why != "" {
			return nil, fmt.Errorf("the write root %q %s; name a narrower folder", root, why)
		}
		p.writeRoots = append(p.writeRoots, dir)
	}
	p.roots = slices.Concat(p.readRoots, p.writeRoots)
	return p, nil
}

func (s *Spec) check() error {
	for _, profile := range []Profile{s.Profile, s.Ceiling.MaxProfile} {
		if _, err := ParseProfile(string(profile)); err != nil {
			return err
		}
	}
	if s.Resolve == nil || s.ReadDir == nil {
		return errors.New("a policy needs both Resolve and ReadDir to see where paths lead")
	}
	for _, dir := range []string{s.Workspace, s.Dir, s.UserHome, s.BelayHome} {
		if !shellparse.IsAbs(filepath.ToSlash(dir)) {
			return fmt.Errorf("the workspace, working folder and homes must be absolute paths, and %q is not", dir)
		}
	}
	for _, root := range slices.Concat(s.Ceiling.ReadRoots, s.Ceiling.WriteRoots) {
		if root == "" || strings.ContainsAny(strings.TrimSuffix(root, "/**"), "*?") {
			return fmt.Errorf("the root %q is not a folder; give a path without wildcards", root)
		}
	}
	for _, host := range slices.Concat(s.Ceiling.AllowHosts, s.AllowHosts) {
		if err := checkHost(host); err != nil {
			return err
		}
	}
	return nil
}

// Profile returns the profile in force, which after [Policy.Narrow] is the narrowest.
func (p *Policy) Profile() Profile { return p.profiles[len(p.profiles)-1] }

// Grant returns a policy that allows what p would ask about and one of the rules covers. A grant
// lifts no denial, and does not answer for a [Dangerous] tool or for [Spec.Confirm].
func (p *Policy) Grant(rules ...Rule) *Policy {
	granted := *p
	granted.grants = slices.Concat(p.grants, p.places.bind(rules))
	return &granted
}

// WithScratch returns a policy under which dir, the run's folder for temporary files, counts as inside.
func (p *Policy) WithScratch(dir string) *Policy {
	with := *p
	with.scratch = filepath.ToSlash(dir)
	return &with
}

// WithOwnEdits returns a policy under which Git may restore files, if onlyOwn says that all which is uncommitted at
// and below those paths is the run's own work.
func (p *Policy) WithOwnEdits(onlyOwn func(paths []string) bool) *Policy {
	with := *p
	with.ownEdits = onlyOwn
	return &with
}

// InPlan returns p in plan mode. With shell, commands are left to a sandbox made from the result's
// [Policy.Confinement], so the caller must have one that enforces all of it.
func (p *Policy) InPlan(shell bool) *Policy {
	planning := *p
	planning.Mode, planning.planShell = Plan, shell
	return &planning
}

// Readable reports whether a search may show or enter a resolved path that it came upon.
func (p *Policy) Readable(path string) bool {
	key := p.places.key(path)
	s := subject{verb: verbRead, text: key}
	if p.places.secret(key) != "" || p.denialOf(s) != nil || !p.requested(s) {
		return false
	}
	// Under a profile that asks, a search of a folder outside has been approved by now.
	return !slices.ContainsFunc(p.profiles, func(p Profile) bool { return p.otherwise() == Deny }) || p.inside(key, false)
}

// inside reports whether a path lies in the workspace, or a root that is open to that use.
func (p *Policy) inside(key string, write bool) bool {
	l := p.places
	return slashpath.Within(l.workspaceKey, key) || l.inAny(p.writeRoots, key) || p.inScratch(key) ||
		!write && (l.inAny(p.readRoots, key) || l.inAny(l.readable, key))
}

func (p *Policy) inScratch(key string) bool {
	return p.scratch != "" && slashpath.Within(p.places.key(p.scratch), key)
}

func (p *Policy) sandboxed() bool { return p.spec.Sandbox.Files || p.spec.Sandbox.Network }
