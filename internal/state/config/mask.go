package config

import (
	"net/url"
	"slices"
	"strings"
)

const mask = "****"

// MaskKey hides a key. It leaves the end of a long one, which is enough to tell two apart.
func MaskKey(key string) string {
	if len(key) < 24 {
		return mask
	}
	return mask + key[len(key)-4:]
}

// MaskURL hides the user, password and query of s, if it is a URL. It goes by punctuation alone, so
// that it also covers a URL that is too malformed to parse.
func MaskURL(s string) string {
	scheme, rest, ok := strings.Cut(s, "://")
	if ok {
		scheme += "://"
	} else if colon := strings.IndexByte(s, ':'); colon >= 0 && colon < strings.LastIndexByte(s, '@') {
		scheme, rest = "", s
	} else {
		return s
	}
	// A malformed password may hold a "/" or a "?", but an "@" after a host and path is no password's end.
	at := strings.LastIndexByte(rest, '@')
	if u, err := url.Parse(s); err == nil && u.Host != "" {
		at = strings.LastIndexByte(rest[:strings.IndexAny(rest+"/", "/?#")], '@')
	}
	if at >= 0 {
		rest = mask + rest[at:]
	}
	if before, _, ok := strings.Cut(rest, "?"); ok {
		rest = before + "?" + mask
	}
	return scheme + rest
}

// masked returns a copy of a decoded JSON value without the secrets that its names or URLs give away.
func masked(name string, value any) any {
	switch v := value.(type) {
	case string:
		if namesSecret(name) && !strings.Contains(v, "${") {
			return MaskKey(v)
		}
		return MaskURL(v)
	case map[string]any:
		object := make(map[string]any, len(v))
		for name, member := range v {
			object[name] = masked(name, member)
		}
		return object
	}
	return value
}

func namesSecret(name string) bool {
	return slices.ContainsFunc([]string{"key", "token", "secret", "password", "sig", "authorization"}, func(suffix string) bool {
		return strings.HasSuffix(strings.ToLower(name), suffix)
	})
}

// urlSecrets returns the credentials in a URL: its password, or its user if that stands alone, and
// the values of query parameters that are named like keys.
func urlSecrets(s string) []string {
	u, err := url.Parse(s)
	if err != nil {
		return nil
	}
	password, ok := u.User.Password()
	if !ok {
		password = u.User.Username()
	}
	secrets := []string{password}
	for name, values := range u.Query() {
		if namesSecret(name) {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}
