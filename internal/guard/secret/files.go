package secret

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/lazyre"
	"github.com/belay/belay/internal/sys/userfile"
)

// HoldsSecrets reports whether a file is, by its name, one of settings or a key.
func HoldsSecrets(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return isSettings(name) || isKey(name)
}

func isSettings(name string) bool {
	if slices.Contains([]string{".npmrc", ".yarnrc.yml", ".pypirc", ".envrc", ".dev.vars"}, name) {
		return true
	}
	parts := strings.Split(name, ".")
	example := slices.ContainsFunc(parts, func(part string) bool {
		return slices.Contains([]string{"example", "sample", "template", "dist"}, part)
	})
	return !example && (strings.HasSuffix(name, ".env") || strings.HasPrefix(name, ".env") && strings.ContainsAny(name[4:5], ".-_"))
}

func isKey(name string) bool {
	switch filepath.Ext(name) {
	case ".pem", ".key", ".p8":
		return true
	case ".json":
		return slices.ContainsFunc([]string{"credential", "account", "key", "secret"}, func(word string) bool { return strings.Contains(name, word) })
	case "":
		return strings.HasPrefix(name, "id_") || strings.HasSuffix(name, "_key") || strings.HasSuffix(name, "_rsa")
	}
	return false
}

// learn adds the secrets in a file of that name.
func (s *Set) learn(name, raw string) {
	content := userfile.Text(raw)
	s.learnKeys(name, content)
	switch whole := strings.TrimSpace(content); {
	case isSettings(strings.ToLower(name)):
		for line := range strings.Lines(content) {
			s.learnSetting(strings.TrimSpace(line))
		}
		// A script has other ways to set a variable, such as "declare -x NAME=value" and "${NAME:-value}".
		for _, m := range lazyre.Get(`(\w+)(?:=|:-)["']?([\w+/.=-]+)`).FindAllStringSubmatch(content, -1) {
			if settingName(m[1]) && random(m[2]) {
				s.add(m[1], "", m[2], "")
			}
		}
		// A value in quotation marks may go on over several lines, as JSON or a wrapped token does.
		for _, m := range lazyre.Get(`(?m)^(?:export )?(\w+) ?= ?(?:"([^"\n]*\n[^"]*)"|'([^'\n]*\n[^']*)')`).FindAllStringSubmatch(content, -1) {
			s.learnLines(m[1], m[2]+m[3])
		}
		s.learnFields(content)
	case strings.EqualFold(filepath.Ext(name), ".json"):
		s.learnFields(content)
	case len(whole) >= minKeyLine && !strings.ContainsAny(whole, " \n"):
		s.add(name, "", whole, "") // a key with nothing around it, as Rails keeps its own
	}
	if content != raw && strings.Contains(raw, "\x00") {
		s.addWide(content)
	}
}

// learnLines adds each line of a value that looks generated and is one word.
func (s *Set) learnLines(name, value string) {
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); random(line) && !strings.ContainsAny(line, ` "`) {
			s.add(name, "", line, "")
		}
	}
}

// learnFields adds the secrets among the strings of the JSON in text. A name is not enough there: "key" has many uses.
func (s *Set) learnFields(text string) {
	for _, m := range lazyre.Get(`"([\w-]+)"\s*:\s*"([^"\\\n]+)"`).FindAllStringSubmatch(text, -1) {
		if name, value := m[1], m[2]; token(value) || settingName(name) && random(value) {
			s.add(name, "", value, "")
		}
	}
}

// learnSetting adds the secret in a line such as NAME=value, even if it is commented out.
func (s *Set) learnSetting(line string) {
	line = strings.TrimPrefix(strings.TrimLeft(line, "#; \t"), "export ")
	name, rest, ok := strings.Cut(line, ": ")
	if !ok || strings.Contains(name, "=") {
		name, rest, _ = strings.Cut(line, "=")
	}
	name = strings.TrimSpace(name[strings.LastIndexByte(name, ':')+1:]) // npm puts a registry before it
	value := unquote(strings.TrimSpace(rest))
	if name == "" || strings.Contains(name, " ") || value == "" || strings.Contains(value, "PRIVATE KEY-----") {
		return
	}
	before := line[strings.Index(line, name) : len(line)-len(rest)+strings.Index(rest, value)]
	for _, m := range lazyre.Get(`[?&]([\w-]+)=([^&#\s]+)`).FindAllStringSubmatch(value, -1) {
		if settingName(m[1]) && !harmless(m[1], m[2]) { // a parameter of an address
			s.add(name, m[1]+"=", m[2], "")
		}
	}
	switch password := inURL(value); {
	case password != "" && !harmless("password", password):
		s.add(name, ":", password, "@")
	case harmless(name, value):
	case settingName(name) || Value(value) || random(value):
		s.add(name, before, value, "")
		s.add(name, name+"=", value, "") // as env prints it
	}
}

// settingName is [Name] for a file of secrets, where a false match costs only a mask, and no command its variable.
func settingName(name string) bool {
	name = lazyre.Get(`([a-z])([A-Z])`).ReplaceAllString(name, "${1}_$2")
	return Name(name) || lazyre.Match(`(?i)(^|[_.-])(pw|pswd|salt|pepper|mnemonic|seed_phrase|sig|signature)$`, name)
}

// unquote returns a value without its quotation marks, or without the comment that follows it.
func unquote(value string) string {
	if value == "" || !strings.ContainsAny(value[:1], "\"'`") {
		return strings.TrimSpace(lazyre.Get(`(^|\s)#.*`).ReplaceAllString(value, ""))
	}
	for i := 1; i < len(value); i++ {
		if value[i] == '\\' && value[0] == '"' {
			i++
		} else if value[i] == value[0] {
			return value[1:i]
		}
	}
	return value[1:]
}
