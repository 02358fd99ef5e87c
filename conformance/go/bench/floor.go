// The floors of a lone write and of a list: what the kernel, TLS and the sync cost a server that does nothing else. That
// server is this program, started once more.

package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/client-go/util/cert"

	"coracle.dev/conformance/launch"
)

const (
	appendFloor    = "floor-append"
	overwriteFloor = "floor-overwrite"
	listFloor      = "floor-list"
)

// measureFloors sends the bytes of a renewal as often as the lease was renewed. Only a file that grows has to sync its
// size too, so a log that is written beforehand has a lower floor.
func (t *trial) measureFloors(ctx context.Context, e encoding, renewal []byte) error {
	answer := make([]byte, len(renewal))
	for _, name := range []string{appendFloor, overwriteFloor} {
		order := echoOrder{File: filepath.Join(t.scratch, name+"-"+string(e)), Size: len(renewal)}
		if name == overwriteFloor {
			order.Room = t.Renewals
		}
		err := t.measureFloor(ctx, name, e, order, t.Renewals, renewal, func(from io.Reader) error {
			if _, err := io.ReadFull(from, answer); err != nil || bytes.Equal(answer, renewal) {
				return err
			}
			return fmt.Errorf("the echo is %q", answer)
		})
		if err != nil {
			return err
		}
		if stored, err := os.ReadFile(order.File); err != nil || !bytes.Equal(stored, bytes.Repeat(renewal, t.Renewals)) {
			return errors.Join(fmt.Errorf("the file of %s does not hold what was sent", name), err)
		}
	}
	return nil
}

// measureListFloor has the bytes of a full list sent from memory, as often as the pods were listed.
func (t *trial) measureListFloor(ctx context.Context, e encoding) error {
	order := echoOrder{File: filepath.Join(t.scratch, listFloor+"-"+string(e)), Size: 1, SendsFile: true}
	var length int64
	err := t.clients[0].stream(ctx, request{path: allPods, encoding: e}, func(body io.Reader) error {
		list, err := io.ReadAll(body)
		length = int64(len(list))
		return errors.Join(err, os.WriteFile(order.File, list, 0o600))
	})
	if err != nil {
		return err
	}
	defer os.Remove(order.File)
	return t.measureFloor(ctx, listFloor, e, order, t.Lists, []byte{0}, func(from io.Reader) error {
		_, err := io.CopyN(io.Discard, from, length)
		return err
	})
}

func (t *trial) measureFloor(ctx context.Context, name string, e encoding, order echoOrder, count int, message []byte, read func(io.Reader) error) (err error) {
	if order.Chain, order.Key, err = cert.GenerateSelfSignedCertKey("localhost", nil, nil); err != nil {
		return err
	}
	echo, socket, err := startEcho(order)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w: %s", name, err, launch.Tail(echo.Log))
		}
		echo.Stop()
		socket.Close()
	}()
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(order.Chain)
	connection := tls.Client(socket, &tls.Config{RootCAs: authorities, ServerName: "localhost"})
	if err := errors.Join(socket.SetDeadline(time.Now().Add(patience)), connection.HandshakeContext(ctx)); err != nil {
		return err
	}
	onEcho := *t
	onEcho.pids = processes{echo.Pid()}
	return onEcho.measure(ctx, name, e, count, 1, func(context.Context, int) error {
		if err := socket.SetDeadline(time.Now().Add(patience)); err != nil {
			return err
		}
		if _, err := connection.Write(message); err != nil {
			return err
		}
		return read(connection)
	})
}

// startEcho hands the child one end of a TCP connection over loopback, and gives the other.
func startEcho(order echoOrder) (*launch.Process, net.Conn, error) {
	program, failedPath := os.Executable()
	text, failedText := json.Marshal(order)
	if err := errors.Join(failedPath, failedText); err != nil {
		return nil, nil, err
	}
	ours, theirs, err := connectedPair()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	command := exec.Command(program)
	// Go's collector and scheduler are no part of a floor.
	command.Env = append(os.Environ(), echoVariable+"="+string(text), "GOGC=off", "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1")
	command.ExtraFiles = []*os.File{theirs}
	echo, err := launch.StartTied(command, syscall.SIGKILL, order.File+".log")
	if err != nil {
		ours.Close()
	}
	return echo, ours, err
}

func connectedPair() (dialled net.Conn, accepted *os.File, err error) {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	if dialled, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		return nil, nil, err
	}
	connection, err := listener.Accept()
	if err == nil {
		defer connection.Close()
		accepted, err = connection.(*net.TCPConn).File()
	}
	if err != nil {
		dialled.Close()
	}
	return dialled, accepted, err
}
