package app

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"path/filepath"

	"github.com/belay/belay/internal/guard/approval"
	"github.com/belay/belay/internal/sys/git"
	"github.com/belay/belay/internal/sys/proc"
	"github.com/belay/belay/internal/sys/safefile"
)

// Project is the place that a run works on, and what Belay keeps about it. Its paths are absolute,
// with symbolic links resolved.
type Project struct {
	Cwd string
	// Workspace is what a run may change: the top of the checkout that holds Cwd, or else Cwd.
	Workspace      string
	Home, UserHome string // Belay's, and the person's
	Environ        []string
	// Origin, if set, is the workspace whose ceiling, grants and history hold here, as in a job's worktree.
	Origin string
}

// NewProject returns the project around cwd.
func NewProject(home, cwd string, environ []string) Project {
	p := Project{Cwd: cwd, Home: resolve(home), Environ: environ}
	userHome := cmp.Or(proc.Getenv(environ, "HOME"), proc.Getenv(environ, "USERPROFILE"))
	if userHome == "" {
		if u, err := user.Current(); err == nil {
			userHome = u.HomeDir
		}
	}
	p.UserHome = resolve(cmp.Or(userHome, filepath.Dir(p.Home)))
	// A repository of dot files must not make the whole home the workspace of every folder in it.
	if p.Workspace, _ = git.Root(cwd); holds(p.Workspace, p.UserHome) || holds(p.Workspace, p.Home) {
		p.Workspace = cwd
	}
	return p
}

// ID names the project in Belay's home and database.
func (p Project) ID() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(cmp.Or(p.Origin, p.Workspace))))
}

func (p Project) path(name string) string { return filepath.Join(p.Home, "projects", p.ID(), name) }

// CeilingPath returns where the project's ceiling is, or would be.
func (p Project) CeilingPath() string { return p.path("policy.json") }

// Grants returns the file of what the person has always allowed in the project.
func (p Project) Grants() approval.Grants { return approval.Grants{Path: p.path("grants.json")} }

// AgentGrants returns the file of what the person has always allowed an agent, in every project.
func (p Project) AgentGrants(id string) approval.Grants {
	return approval.Grants{Path: filepath.Join(p.Home, "grants", url.QueryEscape(id)+".json")}
}

// MakeFolder creates the folder that holds the ceiling.
func (p Project) MakeFolder() error { return os.MkdirAll(p.path(""), 0o700) }

// resolve follows the links in a path, which need not exist. One that leads nowhere stays as it is.
func resolve(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := safefile.Resolve(path, path); err == nil {
		return resolved
	}
	return path
}

// holds reports whether path is dir or lies inside it.
func holds(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return path != "" && err == nil && filepath.IsLocal(rel)
}
