package egress

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// resumed is a connection whose first bytes were read along with an HTTP header.
type resumed struct {
	net.Conn
	reader io.Reader
}

func resume(conn net.Conn, buffer *bufio.Reader) net.Conn {
	early, _ := buffer.Peek(buffer.Buffered())
	if len(early) == 0 {
		return conn
	}
	return resumed{conn, io.MultiReader(bytes.NewReader(early), conn)}
}

func (r resumed) Read(p []byte) (int, error) { return r.reader.Read(p) }
func (r resumed) CloseWrite() error          { return closeWrite(r.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// splice copies between two connections until both have finished or ctx ends, and closes them.
func splice(ctx context.Context, a, b net.Conn) {
	hangUp := func() { a.Close(); b.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	copyTo := func(dst, src net.Conn) {
		if _, err := io.Copy(dst, src); err != nil || closeWrite(dst) != nil {
			hangUp()
		}
	}
	var wg sync.WaitGroup
	wg.Go(func() { copyTo(a, b) })
	copyTo(b, a)
	wg.Wait()
}

// limited is a listener that drops connections while too many are open. Unlike netutil's, its
// connections can still be closed by halves.
type limited struct {
	net.Listener
	open atomic.Int32
}

func limit(l net.Listener) net.Listener { return &limited{Listener: l} }

func (l *limited) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &counted{Conn: conn, release: sync.OnceValue(func() int32 { return l.open.Add(-1) })}
		if l.open.Add(1) <= maxConnections {
			return c, nil
		}
		c.Close()
	}
}

type counted struct {
	net.Conn
	release func() int32
}

func (c *counted) CloseWrite() error { return closeWrite(c.Conn) }

func (c *counted) Close() error {
	c.release()
	return c.Conn.Close()
}
