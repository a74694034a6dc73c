// Package mirror keeps a worker's copies of repositories, and is the only part of it that holds Git's
// credentials.
//
// A job never has the mirror itself, whose objects it could spoil for later jobs. It has a scratch
// repository that reads them as Git's alternates. That is the job's to write, so no fetch or push is run from it.
package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/filelock"
	"github.com/belay/belay/internal/sys/git"
	"github.com/belay/belay/internal/sys/sleep"
)

// transferLimit limits a fleet worker's fetch or push.
const transferLimit = 20 * time.Minute

// Mirror is the copy of one repository. Several processes may share it.
type Mirror struct {
	address string
	repo    git.Repo
}

// Open returns the mirror of a repository in the folder cache. It is made when it is first needed.
func Open(cache, address string, environ []string) Mirror {
	dir := filepath.Join(cache, fmt.Sprintf("%.12x.git", sha256.Sum256([]byte(address))))
	return Mirror{address, git.Open(dir, environ).Online(environ).With("GIT_DIR=" + dir)}
}

func (m Mirror) line(ctx context.Context, args ...string) (string, error) {
	out, err := m.repo.Output(ctx, nil, args...)
	return strings.TrimSpace(out), err
}

// Resolve returns the commit that a revision names now, having fetched it.
func (m Mirror) Resolve(ctx context.Context, revision string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	find := func(name string) string {
		commit, _ := m.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
		return commit
	}
	if revision != "" && find(revision) == revision {
		return revision, nil
	}
	lock, err := filelock.Wait(ctx, m.repo.Dir+".lock", transferLimit)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := m.create(ctx); err != nil {
		return "", fmt.Errorf("cannot fetch %s: %w", m.address, err)
	}
	// Nothing is ever pruned, since running jobs read the objects.
	fetch := []string{"-c", "gc.pruneExpire=never", "-c", "gc.autoDetach=false", "fetch", "--quiet", "--prune", "--no-write-fetch-head", "--", m.address}
	specs := []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}
	if revision == "" || revision == "HEAD" {
		revision, specs = "refs/belay/head", append(specs, "+HEAD:refs/belay/head")
	}
	if _, err := m.line(ctx, append(fetch, specs...)...); err != nil {
		return "", fmt.Errorf("cannot fetch %s: %w", m.address, err)
	}
	if commit := find(revision); commit != "" {
		return commit, nil
	}
	return "", fault.New("commit_not_found", "no branch or tag of %s has %s; push it, and submit the job again", m.address, revision)
}

// create makes the mirror, unless it is there, with the kind of hash that its repository has.
func (m Mirror) create(ctx context.Context) error {
	if err := os.MkdirAll(m.repo.Dir, 0o700); err != nil {
		return err
	}
	if first, _ := m.line(ctx, "for-each-ref", "--count=1"); first != "" {
		return nil
	}
	heads, err := m.line(ctx, "ls-remote", "--heads", "--", m.address)
	if err != nil {
		return err
	}
	commit, _, _ := strings.Cut(heads, "\t")
	// What is there holds nothing, and may be of the other kind.
	if err := cmp.Or(os.RemoveAll(m.repo.Dir), os.Mkdir(m.repo.Dir, 0o700)); err != nil {
		return err
	}
	_, err = m.line(ctx, "init", "--quiet", "--bare", "--template=", formatOf(commit))
	return err
}

func formatOf(commit string) string {
	if len(commit) == 2*sha256.Size {
		return "--object-format=sha256"
	}
	return "--object-format=sha1"
}

// Clone makes a repository in dir that is at commit, with no file checked out and no copy of the objects.
func (m Mirror) Clone(ctx context.Context, dir, commit string, environ []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	clone := git.Open(dir, environ)
	if _, err := clone.Output(ctx, nil, "init", "--quiet", "--template=", formatOf(commit)); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, ".git", "objects", "info", "alternates"), []byte(filepath.Join(m.repo.Dir, "objects")+"\n"), 0o600); err != nil {
		return err
	}
	// A push carries no Git LFS object, so the work would be lost if that filter made a pointer of it.
	for _, args := range [][]string{{"config", "filter.lfs.process", ""}, {"config", "filter.lfs.required", "false"}, {"update-ref", "--no-deref", "HEAD", commit}} {
		if _, err := clone.Output(ctx, nil, args...); err != nil {
			return err
		}
	}
	return nil
}

// Partial reports whether commit has submodules or Git LFS files, whose content no mirror holds.
func (m Mirror) Partial(ctx context.Context, commit string) bool {
	_, err := m.line(ctx, "grep", "--quiet", "-e", "filter=lfs", "-e", `^\[submodule`, commit, "--", "*.gitattributes", ".gitmodules")
	return err == nil
}

// Push points ref at a commit of the repository that [Mirror.Clone] made in dir.
//
// It replaces only the value that it had seen before current last returned nil. So once a later attempt
// has begun, an earlier one's push either comes first or fails.
func (m Mirror) Push(ctx context.Context, dir, commit, ref string, current func() error) (err error) {
	const tries = 4
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	clone := m.repo.With("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + filepath.Join(dir, ".git", "objects"))
	seen := "" // as it is unless there was an earlier attempt
	for try := range tries {
		sleep.For(ctx, time.Duration(try*(try-1))*time.Second)
		if try > 0 {
			listed, _ := m.line(ctx, "ls-remote", "--", m.address, ref) // if this fails, so will the push
			seen, _, _ = strings.Cut(listed, "\t")
		}
		if err := cmp.Or(ctx.Err(), current()); err != nil {
			return err
		}
		if _, err = clone.Output(ctx, nil, "push", "--quiet", "--no-verify", "--no-follow-tags", "--force-with-lease="+ref+":"+seen, "--", m.address, commit+":"+ref); err == nil {
			return nil
		}
	}
	return err
}
