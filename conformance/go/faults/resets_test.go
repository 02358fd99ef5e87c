// Requests that end early must not take their connection, and its watches, along.

package faults

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	frames "golang.org/x/net/http2"
)

// rawConnection speaks HTTP/2 frame by frame. Its first stream watches ConfigMaps.
type rawConnection struct {
	*frames.Framer
	socket *tls.Conn
	buffer *bufio.Writer
	token  string
	stream uint32
}

func (s *server) dialRaw() *rawConnection {
	dialer := &net.Dialer{Control: narrow}
	socket := must(tls.DialWithDialer(dialer, "tcp", strings.TrimPrefix(s.url, "https://"), &tls.Config{RootCAs: s.authority, NextProtos: []string{"h2"}}))
	s.t.Cleanup(func() { socket.NetConn().Close() })
	check(s.t, socket.SetDeadline(time.Now().Add(patience)))
	c := &rawConnection{socket: socket, buffer: bufio.NewWriterSize(socket, 256*kib), token: s.admin.token}
	c.Framer = frames.NewFramer(c.buffer, socket)
	must(c.buffer.WriteString(frames.ClientPreface))
	check(s.t, c.WriteSettings())
	check(s.t, c.open(http.MethodGet, configMaps+"?watch=true"))
	return c
}

// open writes its headers as literals, which HPACK allows for any that is shorter than 127 bytes.
func (c *rawConnection) open(method, path string) error {
	var block []byte
	for _, field := range [][2]string{{":method", method}, {":scheme", "https"}, {":authority", "a"}, {":path", path}, {"authorization", "Bearer " + c.token}} {
		block = append(append(append(append(block, 0, byte(len(field[0]))), field[0]...), byte(len(field[1]))), field[1]...)
	}
	c.stream = (c.stream + 1) | 1
	return c.WriteHeaders(frames.HeadersFrameParam{StreamID: c.stream, BlockFragment: block, EndHeaders: true, EndStream: method == http.MethodGet})
}

func (c *rawConnection) readUntil(t *testing.T, found func(frames.Frame) bool) {
	t.Helper()
	check(t, c.buffer.Flush())
	for {
		frame, err := c.ReadFrame()
		check(t, err)
		if farewell, is := frame.(*frames.GoAwayFrame); is {
			t.Fatalf("the connection was closed: %v %s", farewell.ErrCode, farewell.DebugData())
		}
		if found(frame) {
			return
		}
	}
}

func (c *rawConnection) expectWatchToGoOn(s *server, name string) {
	s.create(configMaps, newObject(name, nil))
	c.readUntil(s.t, func(frame frames.Frame) bool {
		data, is := frame.(*frames.DataFrame)
		return is && data.StreamID == 1 && strings.Contains(string(data.Data()), name)
	})
}

func TestAConnectionOutlivesItsResets(t *testing.T) {
	shareIfShort(t)
	s := launch(t)
	c := s.dialRaw()
	for range 900 {
		check(t, c.open(http.MethodGet, "/version"))
		check(t, c.WriteRSTStream(c.stream, frames.ErrCodeCancel))
	}
	c.expectWatchToGoOn(s, "after-cancellations")

	c.token = "wrong"
	for range 3000 {
		check(t, c.open(http.MethodPost, configMaps))
		c.readUntil(t, func(frame frames.Frame) bool {
			return frame.Header().StreamID == c.stream && frame.Header().Type == frames.FrameRSTStream
		})
		check(t, c.WriteData(c.stream, true, []byte("{}")))
		check(t, c.WriteWindowUpdate(0, 200))
	}
	c.expectWatchToGoOn(s, "after-refusals")
}

func TestFloodsOfResetsStayBounded(t *testing.T) {
	shareIfShort(t)
	for name, reset := range map[string]func(*rawConnection) error{
		"by the client": func(c *rawConnection) error { return c.WriteRSTStream(c.stream, frames.ErrCodeCancel) },
		// A window that overflows is an error of its stream.
		"by the server": func(c *rawConnection) error { return c.WriteWindowUpdate(c.stream, 1<<31-1) },
	} {
		t.Run(name, func(t *testing.T) {
			s := launch(t)
			c, before := s.dialRaw(), s.resetPeak()
			check(t, c.socket.SetDeadline(time.Now().Add(3*time.Second)))
			sent := 0
			for ; sent < 1_000_000 && c.open(http.MethodGet, "/version") == nil && reset(c) == nil; sent++ {
			}
			if added := (s.memory("VmHWM") - s.memory("RssFile") - before) / mib; added > 24 || sent < 1000 {
				t.Errorf("%d resets added %d MiB", sent, added)
			}
			check(t, s.admin.do(t.Context(), http.MethodGet, "/readyz", nil, nil))
		})
	}
}

// If the bodies that wait used up the connection's window, those with a seat could not arrive, and the rest would get 429.
// The server gives them 15 s, so this does not share the machine with other loads.
func TestUploadsThatWaitLeaveRoomForThoseThatRun(t *testing.T) {
	// Administrators are exempt, and the level of other users has one seat.
	s := launch(t, "--max-requests-inflight=1", "--max-mutating-requests-inflight=1", "--authorization-mode=AlwaysAllow")
	s.together(40, func(ctx context.Context, index int) error {
		body := text(`{"metadata": {"name": "%d"}, "data": {"a": "%s"}}`, index, strings.Repeat("a", 300*kib))
		headers := map[string]string{"Content-Type": "application/json", "Impersonate-User": "uploader"}
		_, err := s.admin.read(ctx, http.MethodPost, configMaps+"?dryRun=All", headers, body)
		return err
	})
}
