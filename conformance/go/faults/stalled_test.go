// Watchers that stop reading.

package faults

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
)

// narrow gives a socket Ethernet's segments and a small buffer. With loopback's own, the kernel would take megabytes
// for each watcher before the server felt the stall.
func narrow(_, _ string, socket syscall.RawConn) (err error) {
	failure := socket.Control(func(descriptor uintptr) {
		err = errors.Join(
			syscall.SetsockoptInt(int(descriptor), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1400),
			syscall.SetsockoptInt(int(descriptor), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 16*kib),
		)
	})
	return errors.Join(failure, err)
}

// freezable is the connection of a process that can be suspended until the context ends.
type freezable struct {
	net.Conn
	ctx    context.Context
	frozen *atomic.Bool
}

func (c freezable) Read(buffer []byte) (int, error) {
	if c.frozen.Load() {
		<-c.ctx.Done()
		return 0, net.ErrClosed
	}
	return c.Conn.Read(buffer)
}

// stall is a way to stop reading.
type stall struct {
	version       protocol
	perConnection int
	// Whether the socket goes unread. Otherwise the streams' windows fill, and pings are answered.
	freezes bool
}

var stalls = []stall{{http1, 1, true}, {http2, 1, true}, {http2, 1, false}, {http2, 25, false}}

// open starts that many watches, which last as long as the context. Every other one begins with the present objects.
func (how stall) open(ctx context.Context, s *server, path string, present string, count int) {
	how.ask(ctx, s, count, func(index int) string { return path + "?watch=true&resourceVersion=" + []string{"", present}[index%2] })
}

// ask sends that many requests, and reads none of their bodies.
func (how stall) ask(ctx context.Context, s *server, count int, path func(index int) string) {
	for opened := 0; opened < count; {
		c, frozen := s.connect("watcher", how.version), &atomic.Bool{}
		if !how.freezes {
			c.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: 64 * kib}
		}
		c.DialContext = func(_ context.Context, network, address string) (net.Conn, error) {
			connection, err := (&net.Dialer{Control: narrow}).DialContext(ctx, network, address)
			if err == nil {
				context.AfterFunc(ctx, func() { connection.Close() })
			}
			return freezable{connection, ctx, frozen}, err
		}
		for range min(how.perConnection, count-opened) {
			_, err := c.send(ctx, http.MethodGet, path(opened), nil, nil)
			check(s.t, err)
			opened++
		}
		frozen.Store(how.freezes)
	}
}
