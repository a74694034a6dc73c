package mcp

import (
	"errors"
	"slices"
	"strings"

	"github.com/belay/belay/internal/state/config"
)

const (
	stars = "****"
	// minSecretBytes keeps a value such as "true" from being masked wherever it occurs.
	minSecretBytes = 8
)

// Masked returns s fit to be shown. It hides the values of variables and headers, the credentials in
// a URL, and arguments that are named like secrets.
func (s Server) Masked() Server {
	s.URL = config.MaskURL(s.URL)
	s.Env, s.Headers, s.Args = maskTable(s.Env), maskTable(s.Headers), maskArgs(s.Args)
	s.OAuth.ClientSecret = mask(s.OAuth.ClientSecret)
	return s
}

// mask leaves a value that only says where the secret is, such as "Bearer ${TOKEN}".
func mask(value string) string {
	reference := strings.TrimPrefix(value, "Bearer ")
	if value == "" || strings.HasPrefix(reference, "${") && strings.IndexByte(reference, '}') == len(reference)-1 && !strings.Contains(reference, ":-") {
		return value
	}
	return stars
}

func maskTable(table map[string]string) map[string]string {
	masked := map[string]string{}
	for name, value := range table {
		masked[name] = mask(value)
	}
	return masked
}

// maskArgs knows "--token VALUE", "--token=VALUE", "TOKEN=VALUE" and "Authorization: VALUE".
func maskArgs(args []string) []string {
	masked := make([]string, len(args))
	for i, arg := range args {
		end := strings.IndexAny(arg, "=:")
		switch {
		case i > 0 && isSecretFlag(args[i-1]) && !strings.HasPrefix(arg, "-"):
			masked[i] = mask(arg)
		case end > 0 && namesSecret(arg[:end]):
			masked[i] = arg[:end+1] + mask(strings.TrimSpace(arg[end+1:]))
		default:
			masked[i] = config.MaskURL(arg)
		}
	}
	return masked
}

func isSecretFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") && namesSecret(arg)
}

func namesSecret(name string) bool {
	return slices.ContainsFunc([]string{"key", "token", "secret", "pass", "auth", "bearer", "credential", "cookie"}, func(word string) bool {
		return strings.Contains(strings.ToLower(name), word)
	})
}

// redact returns err without the secrets of a resolved server, which the server's own complaints
// and those of the HTTP client may quote.
func (s Server) redact(err error) error {
	message := err.Error()
	hide := func(secret, masked string) {
		if len(secret) >= minSecretBytes {
			message = strings.ReplaceAll(message, secret, masked)
		}
	}
	hide(s.URL, config.MaskURL(s.URL))
	for i, masked := range maskArgs(s.Args) {
		hide(s.Args[i], masked)
	}
	for name, value := range s.Env {
		if hide(value, config.MaskURL(value)); namesSecret(name) {
			hide(value, stars)
		}
	}
	for name, value := range s.Headers {
		if namesSecret(name) {
			hide(strings.TrimPrefix(value, "Bearer "), stars)
		}
	}
	if message == err.Error() {
		return err
	}
	return errors.New(message)
}
