package sandbox

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/proc"
)

// Scrub returns environ without the variables that look like secrets, by their name or their value, or
// that lead to an agent which holds some. A variable whose name matches a name or glob in pass is kept.
func Scrub(environ, pass []string) []string {
	gitConfig := false
	kept := slices.DeleteFunc(slices.Clone(environ), func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		passed := slices.ContainsFunc(pass, func(glob string) bool {
			ok, _ := path.Match(glob, name)
			return ok
		})
		secret := !passed && (secretName(strings.ToUpper(name)) || secretValue(value))
		gitConfig = gitConfig || secret && strings.HasPrefix(name, "GIT_CONFIG_")
		return secret
	})
	if gitConfig {
		return proc.Without(kept, "GIT_CONFIG_COUNT") // Git refuses to run if a counted setting is missing
	}
	return kept
}

func secretName(name string) bool {
	switch {
	case name == "PWD" || name == "OLDPWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_"):
		return false
	case slices.Contains([]string{"SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "XAUTHORITY", "KRB5CCNAME", "BW_SESSION"}, name),
		strings.HasPrefix(name, "OP_SESSION_"):
		return true
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') })
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"KEY", "KEYS", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "CREDS", "COOKIE", "DSN", "JWT", "BEARER", "WEBHOOK", "OTP"}, word) ||
			slices.ContainsFunc([]string{"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"},
				func(suffix string) bool { return strings.HasSuffix(word, suffix) })
	})
}

func secretValue(value string) bool {
	lower := strings.ToLower(value)
	if slices.ContainsFunc([]string{"private key-----", "authorization:", "authorization=", "password=", "accountkey="}, func(s string) bool { return strings.Contains(lower, s) }) {
		return true
	}
	// A token is a word of its own: a folder that happens to begin like one is not.
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\n,;=\"'", r) })
	return slices.ContainsFunc(words, func(word string) bool { return token(word) || urlWithSecret(word) })
}

func token(word string) bool {
	const shortest = 20
	if len(word) < shortest || !strings.ContainsAny(word, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		return false
	}
	return slices.ContainsFunc([]string{
		"sk-", "sk_live_", "sk_test_", "rk_live_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "xoxa-",
		"xapp-", "AKIA", "ASIA", "AIza", "ya29.", "npm_", "pypi-", "hf_", "gsk_", "xai-", "dop_v1_", "hvs.", "SG.", "AGE-SECRET-KEY-", "eyJ",
	}, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}

// urlWithSecret finds a password, or a token in the place of the user's name.
func urlWithSecret(word string) bool {
	for _, rest := range strings.Split(word, "://")[1:] {
		authority, _, _ := strings.Cut(rest, "/")
		if at := strings.LastIndexByte(authority, '@'); at >= 0 {
			user, password, _ := strings.Cut(authority[:at], ":")
			if password != "" || token(user) {
				return true
			}
		}
	}
	return false
}
