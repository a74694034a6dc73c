package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnAgentsPluginSettingsReplaceTheSharedOnes(t *testing.T) {
	l := setup(t, files{ownFile: `{"plugins": {
		// Stratus's name
		"@stratusagent/tool-fs": {"enabled": true, "roots": ["a", "b"], "depth": 3, "maxBytes": 1,
			"agents": {"ava": {"roots": ["c"]}, "kit": {"enabled": false}}},
	}}`}).load()
	for agent, want := range map[string]string{"": "true {[a b] 3}", "ava": "true {[c] 3}", "kit": "false {[a b] 3}"} {
		var settings struct {
			Roots []string
			Depth int
		}
		p := l.Plugin("fs", agent)
		warnings, err := p.Decode(&settings)
		equal(t, "error", err, nil)
		equal(t, "settings of "+agent, fmt.Sprint(*p.Enabled, settings), want)
		warns(t, warnings, "plugins.fs.maxBytes")
	}
	equal(t, "an unset plugin", l.Plugin("web", "ava").Enabled, nil)
	equal(t, "its default", l.Plugin("web", "ava").On(true), true)

	_, err := l.Plugin("fs", "").Decode(&struct{ Roots string }{})
	fails(t, err, "config_invalid", "plugins.fs.roots", "array")
}

func TestWrongPluginEntries(t *testing.T) {
	for src, want := range map[string]string{
		`{"plugins": {"web": true}}`:                                     `write {"enabled": true}`,
		`{"plugins": {"web": {"enabled": "false"}}}`:                     "true or false",
		`{"plugins": {"web": {"agents": ["a"]}}}`:                        "by agent id",
		`{"plugins": {"web": {"agents": {"a": {"enabled": 0}}}}}`:        "true or false",
		`{"plugins": {"memory": {}, "@stratusagent/memory-sqlite": {}}}`: "two names",
		`{"plugins.web.enabled": false}`:                                 "nested objects",
	} {
		_, err := Load(setup(t, files{ownFile: src}).src)
		fails(t, err, "config_invalid", "line 1", want)
	}
}

func TestNoProjectEnablesAPluginOrLoosensSkills(t *testing.T) {
	f := setup(t, files{
		projectFile: `{"plugins": {"web": {"enabled": true}}, "skills": {"toolPolicy": "off", "integrity": "off", "requireApproval": false}}`,
		dotenvFile:  "BELAY_SKILLS_PATH=/a",
	})
	f.trust()
	l := f.load()
	equal(t, "web", l.Plugin("web", "").Enabled, nil)
	equal(t, "skills", fmt.Sprintln(l.Skills.ToolPolicy, l.Skills.Integrity, l.Skills.RequireApproval, l.Skills.Path), "enforce warn true []\n")
	warns(t, l.Warnings, f.path(projectFile)+": line 1: plugins is ignored", "BELAY_SKILLS_PATH is ignored")
}

func TestAPartOfPluginsCanBeSetAndUnset(t *testing.T) {
	f := setup(t, files{ownFile: "{\n  \"plugins\": {\n    // mine\n    \"web\": {\"enabled\": false}\n  }\n}\n"})
	for key, value := range map[string]string{"plugins.web.enabled": "true", "plugins.shell.env.MY_TOKEN": "hush"} {
		_, _, err := f.store().Set(key, value)
		f.must(err)
	}
	contains(t, f.read(ownFile), "// mine", `"web": {"enabled": true}`, `"MY_TOKEN": "hush"`)
	shown, err := f.load().Get("plugins.shell.env")
	f.must(err)
	equal(t, "shown", fmt.Sprint(shown[0].Value), "map[MY_TOKEN:****]")

	_, _, err = f.store().Set("plugins.web.enabled", "maybe")
	fails(t, err, "config_invalid", "true or false")
	_, err = f.store().Unset("plugins.web")
	f.must(err)
	equal(t, "plugins", strings.Join(f.load().PluginNames(), ","), "shell")
}

func TestSkillsPathIsAListOfFolders(t *testing.T) {
	f := setup(t, files{ownFile: `{"skills": {"path": ["~/my skills", "~/b"]}}`})
	equal(t, "from a file", strings.Join(f.load().Skills.Path, "|"), f.path("home/my skills")+"|"+f.path("home/b"))
	separator := string(filepath.ListSeparator)
	f.env["BELAY_SKILLS_PATH"] = "~/c" + separator + separator + f.path("d")
	equal(t, "from the environment", strings.Join(f.load().Skills.Path, "|"), f.path("home/c")+"|"+f.path("d"))

	_, err := Load(setup(t, files{ownFile: `{"skills": {"path": ["relative"]}}`}).src)
	fails(t, err, "config_invalid", "absolute paths")
}
