package define

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	check "github.com/belay/belay/internal/define/definetest"
	"github.com/belay/belay/internal/state/config"
)

func library(t *testing.T, home string, env map[string]string) Library {
	t.Helper()
	settings, err := config.Load(config.Sources{Cwd: t.TempDir(), Getenv: func(name string) string {
		if name == "BELAY_HOME" {
			return home
		}
		return env[name]
	}})
	check.Must(t, err)
	return Library{settings}
}

func sampleHome(t *testing.T) string {
	files := check.Files{
		"config.json":       `{"plugins": {"web": {"enabled": true}, "p": {"enabled": true, "agents": {"barred": {"enabled": false}}}, "bad": {"enabled": true}}}`,
		"skills/a/SKILL.md": check.Skill("a"), "skills/b/SKILL.md": check.Skill("b"),
		"plugins/p/plugin.json": `{"name": "p"}`, "plugins/p/skills/x/SKILL.md": check.Skill("x"),
		"plugins/q/plugin.json": `{"name": "q"}`, "plugins/q/skills/y/SKILL.md": check.Skill("y"),
		"plugins/bad/plugin.json": `{`,
	}
	for id, line := range map[string]string{
		"lister": "skills: [a, x]", "extender": "extensions: [p, web, builtin:codemode]", "barred": "skills: [p:x]",
		"lost": "skills: [y]", "eager": "extensions: [q]", "unlucky": "extensions: [bad]",
	} {
		files["agents/"+id+".md"] = "---\n" + line + "\n---\n"
	}
	return check.Tree(t, files)
}

func equip(t *testing.T, lib Library, id string, preload ...string) (*Kit, error) {
	t.Helper()
	a, err := lib.Agent(id)
	check.Must(t, err)
	return lib.Equip(a, preload...)
}

func TestANamedAgentHasOnlyWhatItLists(t *testing.T) {
	lib := library(t, sampleHome(t), nil)
	for id, want := range map[string]string{"": "a b p:x delegating writing-skills", "scout": "", "lister": "a p:x", "extender": "p:x"} {
		kit, err := equip(t, lib, id)
		check.Must(t, err)
		check.Equal(t, "skills of "+id, strings.Join(kit.Skills.IDs(), " "), want)
		check.Contains(t, strings.Join(kit.Warnings, "\n"), "the plugin bad")
	}
	for id, want := range map[string]string{"lost": `no skill "y"`, "barred": `no skill "p:x"`, "eager": "not an enabled plugin", "unlucky": "plugin.json"} {
		_, err := equip(t, lib, id)
		check.Fails(t, err, id+".md", want)
	}
	survey := lib.Survey()
	check.Equal(t, "who has p:x", survey.EnabledBy["p:x"], []string{"extender", "lister", "default"})
	check.Equal(t, "agents that lack a skill", len(survey.Lacking), 2)
}

func TestThePersonPreloadsAndDisablesSkills(t *testing.T) {
	home := sampleHome(t)
	kit, err := equip(t, library(t, home, nil), "scout", "b", "b")
	check.Must(t, err)
	check.Equal(t, "preloaded", kit.Preload.IDs(), []string{"b"})
	check.Equal(t, "folders", kit.Skills.Dirs(), []string{filepath.Join(home, "skills/b")})

	for variable, want := range map[[2]string]string{{"BELAY_SKILLS", "0"}: "", {"BELAY_SKILLS_DISABLED", "a,b"}: "p:x"} {
		lib := library(t, home, map[string]string{variable[0]: variable[1]})
		kit, err := equip(t, lib, "lister")
		check.Must(t, err)
		check.Equal(t, variable[0], strings.Join(kit.Skills.IDs(), " "), want)
		_, err = equip(t, lib, "lister", "a")
		check.Fails(t, err, "skills.")
	}
}

func TestTheExamplesLoad(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	check.Must(t, err)
	home := check.Tree(t, check.Files{"config.json": `{"plugins": {"docs-helper": {"enabled": true}}}`})
	for _, name := range []string{"agents", "skills", "plugins"} {
		check.Write(t, home, check.Files{name: "-> " + filepath.Join(examples, name)})
	}
	for id, want := range map[string]string{"release-manager": "release-notes", "editor": "docs-helper:doc-style"} {
		kit, err := equip(t, library(t, home, nil), id)
		check.Must(t, err)
		check.Equal(t, id, kit.Skills.IDs(), []string{want})
		check.Equal(t, "warnings", kit.Warnings, nil)
		check.Equal(t, "servers", kit.Plugins[0].Servers, []string{"docs"})
	}
}

func TestTheExampleScriptListsChanges(t *testing.T) {
	script, err := filepath.Abs("../../examples/skills/release-notes/scripts/changes.sh")
	check.Must(t, err)
	cmd := exec.Command("sh", "-ec", `git init -q; git config user.name a; git config user.email a@example.invalid
		git commit -q --allow-empty -m old; git tag v1; git commit -q --allow-empty -m new; "$0"`, script)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	check.Equal(t, "output", string(out), "- new\n")
	check.Must(t, err)
}
