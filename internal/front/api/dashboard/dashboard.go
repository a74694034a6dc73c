// Package dashboard serves the pages of the dashboard, which are a client of the control API and
// nothing more. They hold no secret, so they need no token.
package dashboard

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed web
var web embed.FS

// policy allows nothing inline and nothing from elsewhere, and lets no string become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler serves the files.
func Handler() http.Handler {
	files, _ := fs.Sub(web, "web") // the name is valid
	server := http.FileServerFS(files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		server.ServeHTTP(w, r)
	})
}
