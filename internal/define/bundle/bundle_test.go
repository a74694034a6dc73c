package bundle

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	check "github.com/belay/belay/internal/define/definetest"
)

func TestParseSource(t *testing.T) {
	cwd := check.Tree(t, check.Files{"local/dir/file": ""})
	for given, want := range map[string]Source{
		"local/dir":                      {Path: filepath.Join(cwd, "local/dir")},
		"owner/repo#v2":                  {URL: github + "owner/repo", Host: "github.com", ref: "v2"},
		github + "o/r/tree/main/a/b":     {URL: github + "o/r", Host: "github.com", ref: "main", subdir: "a/b"},
		"https://git.invalid:8443/r.git": {URL: "https://git.invalid:8443/r.git", Host: "git.invalid:8443"},
		"git@git.invalid:team/r.git":     {URL: "git@git.invalid:team/r.git", Host: "git.invalid:22"},
	} {
		got, err := ParseSource(given, cwd)
		check.Must(t, err)
		check.Equal(t, given, got, want)
	}
	for _, given := range []string{"", "word", "./missing", "a/b/c", "--upload-pack=x", "ext::sh -c x", "ftp://git.invalid/r", "local/dir/file"} {
		_, err := ParseSource(given, cwd)
		check.Fails(t, err, "folder")
	}
	s, err := ParseSource("https://me:hush@git.invalid/My.Skills.git", cwd)
	check.Must(t, err)
	check.Equal(t, "names", []string{s.String(), s.Name()}, []string{"https://****@git.invalid/My.Skills.git", "my.skills"})
}

func TestACloneNeverAsksForAPassword(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	home := check.Tree(t, check.Files{"ask": "#!/bin/sh\ntouch \"$HOME/asked\""})
	ask := filepath.Join(home, "ask")
	check.Write(t, home, check.Files{".gitconfig": "[core]\naskPass = " + ask})
	source, err := ParseSource(server.URL+"/r", home)
	check.Must(t, err)

	environ := []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ASKPASS=" + ask, "SSH_ASKPASS=" + ask}
	check.Fails(t, source.Fetch(t.Context(), environ, nil), "prompts disabled")
	left, _ := fs.Glob(os.DirFS(home), "*")
	check.Equal(t, "files", left, []string{".gitconfig", "ask"})
}

func install(t *testing.T, from, to string, replace bool) ([]string, error) {
	t.Helper()
	root, err := os.OpenRoot(from)
	check.Must(t, err)
	defer root.Close()
	return Install(t.Context(), root.FS(), to, replace, nil)
}

func TestInstallCopiesPrivatelyAndFollowsNoLinkOut(t *testing.T) {
	dir := check.Tree(t, check.Files{
		"secret": "hush", "b/a.md": "text", "b/bin/run": "#!/bin/sh", "b/.git/config": "",
		"b/in": "-> a.md", "b/out": "-> ../secret", "b/loop": "-> .", "b/dangling": "-> none",
	})
	dest := filepath.Join(dir, "home/b")
	warnings, err := install(t, filepath.Join(dir, "b"), dest, false)
	check.Must(t, err)
	check.Contains(t, strings.Join(warnings, "\n"), `"out"`, `"loop"`, `"dangling"`)

	modes := map[string]string{}
	check.Must(t, fs.WalkDir(os.DirFS(filepath.Dir(dest)), ".", func(name string, e fs.DirEntry, _ error) error {
		info, err := e.Info()
		modes[name] = info.Mode().String()
		return err
	}))
	check.Equal(t, "modes", modes, map[string]string{
		".": "drwx------", "b": "drwx------", "b/a.md": "-rw-------", "b/in": "-rw-------", "b/bin": "drwx------", "b/bin/run": "-rwx------",
	})
}

func TestAFailedReplacementKeepsWhatWasThere(t *testing.T) {
	dir := check.Tree(t, check.Files{"home/b/old": "", "deep/" + strings.Repeat("d/", MaxDepth) + "file": "", "good/new": ""})
	dest := filepath.Join(dir, "home/b")
	expect := func(pattern, want string) {
		t.Helper()
		got, _ := fs.Glob(os.DirFS(dir), pattern)
		check.Equal(t, "files", got, []string{want})
	}
	_, err := install(t, filepath.Join(dir, "good"), dest, false)
	check.Fails(t, err, "already installed")
	_, err = install(t, filepath.Join(dir, "deep"), dest, true)
	check.Fails(t, err, "20 levels")
	check.Fails(t, Place(dest, true, func(string) error { return errors.New("disk full") }), "disk full")
	expect("home/*/*", "home/b/old")

	_, err = install(t, filepath.Join(dir, "good"), dest, true)
	check.Must(t, err)
	expect("home/*/*", "home/b/new")
}

func TestRemoveTakesOnlyAFolderOfItsOwn(t *testing.T) {
	dir := check.Tree(t, check.Files{"home/link": "-> ../mine", "home/a/b/file": "", "mine/file": ""})
	for name, want := range map[string]bool{"": false, ".": false, "..": false, "../mine": false, "a/b": false, "link": true} {
		found, err := Remove(filepath.Join(dir, "home"), name)
		check.Must(t, err)
		check.Equal(t, name, found, want)
	}
	for _, name := range []string{"mine/file", "home/a/b/file"} {
		_, err := os.Stat(filepath.Join(dir, name))
		check.Must(t, err)
	}
}
