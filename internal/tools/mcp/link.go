package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// link is the way to one server. It connects when it is first needed, and again after that
// connection has ended.
type link struct {
	pool   *Pool
	server Server // resolved
	key    string

	// Guarded by the pool's mutex.
	current *connection
	users   int
}

// known returns the server's listing, from the shelf if it can.
func (l *link) known(ctx context.Context) (*listing, error) {
	if listing := l.pool.shelf.get(l.key); listing != nil {
		return listing, nil
	}
	return l.fetch(ctx)
}

// fetch returns the listing of a live connection.
func (l *link) fetch(ctx context.Context) (listing *listing, err error) {
	err = l.use(ctx, func(c *connection) error {
		listing = c.listing
		return nil
	})
	return listing, err
}

// call runs a tool. It never repeats a call that the server may have seen.
func (l *link) call(ctx context.Context, name string, arguments json.RawMessage) (result *sdk.CallToolResult, err error) {
	ctx, turnedAway := watchDelivery(ctx)
	attempt := func(c *connection) (err error) {
		result, err = c.call(ctx, &sdk.CallToolParams{Name: name, Arguments: arguments})
		return err
	}
	if err = l.use(ctx, attempt); errors.Is(err, sdk.ErrSessionMissing) && turnedAway.Load() {
		err = l.use(ctx, attempt)
	}
	return result, err
}

// use calls f with a connection that is ready.
func (l *link) use(ctx context.Context, f func(*connection) error) error {
	c, err := l.acquire()
	if err != nil {
		return err
	}
	defer l.release()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.ready:
	}
	if err = c.err; err == nil {
		err = f(c)
	}
	if err != nil {
		return l.server.redact(err)
	}
	return nil
}

func (l *link) acquire() (*connection, error) {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return nil, errClosed
	}
	if l.current == nil || l.current.life.Err() != nil {
		c := newConnection(l)
		p.running.Go(c.run)
		l.current = c
	}
	l.users++
	return l.current, nil
}

func (l *link) release() {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.users--
}

// hangUpIfIdle needs the pool's mutex. A session that still has the server's tools connects again.
func (l *link) hangUpIfIdle() {
	if l.current != nil && l.users == 0 {
		l.current.end(fmt.Errorf("its entry in %s has changed", l.server.File))
	}
}
