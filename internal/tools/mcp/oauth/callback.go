package oauth

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
)

// callback is the address on this machine to which the person's browser brings the code.
type callback struct {
	url      *url.URL
	listener net.Listener
}

// listen opens address, on a free port if it names none.
func listen(address string) (*callback, error) {
	u, err := url.Parse(cmp.Or(address, "http://127.0.0.1/callback"))
	if err != nil || u.Scheme != "http" || !loopback(u) {
		return nil, fmt.Errorf(`"oauth.callbackUrl" must be on this machine, as http://127.0.0.1:8976/callback is, not %.100q`, address)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "0")))
	if err != nil {
		return nil, fmt.Errorf(`cannot wait for the browser: %w; free the port, or change "oauth.callbackUrl"`, err)
	}
	u.Host = net.JoinHostPort(u.Hostname(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	return &callback{u, listener}, nil
}

func (c *callback) close() { c.listener.Close() }

// await calls show, and returns the first answer that carries state. Any web page can send a request
// here, so one without it changes nothing.
func (c *callback) await(ctx context.Context, state string, show func()) (*auth.AuthorizationResult, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != cmp.Or(c.url.Path, "/") || r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the login that Belay is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "Belay has the answer. You can close this page and return to the terminal.")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(c.listener) }() // it ends with the shutdown
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // lets the page arrive
		server.Close()
	}()

	show()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, fmt.Errorf("the login was refused with %.200q; try again, and grant the access", cmp.Or(answer.Get("error_description"), answer.Get("error")))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: state, Iss: answer.Get("iss")}, nil
	}
}
