package tests

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestSystemdHearsOfReadinessLifeAndTheEnd(t *testing.T) {
	t.Parallel()
	for _, name := range []string{filepath.Join(t.TempDir(), "s"), fmt.Sprint("@coracle-test-", os.Getpid())} {
		socket := must(net.ListenPacket("unixgram", name))
		defer socket.Close()
		check(t, socket.SetDeadline(time.Now().Add(patience)))
		next := func() string {
			message := make([]byte, 64)
			length, _, err := socket.ReadFrom(message)
			check(t, err)
			return string(message[:length])
		}
		server := &process{t: t, directory: t.TempDir(), environment: []string{"NOTIFY_SOCKET=" + name, "WATCHDOG_USEC=2000000"}}
		server.start("0", []string{"--anonymous-auth=false"})
		expectParts(t, next()+next()+next(), "READY=1WATCHDOG=1WATCHDOG=1")
		// No other request has been made, so the watchdog's came through the listener.
		expectParts(t, string(server.get("/metrics")), `apiserver_request_total{code="200"`)
		server.stop()
		for next() != "STOPPING=1" {
		}
	}
}
