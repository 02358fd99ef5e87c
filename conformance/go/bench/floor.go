// The floor of a lone write: what the kernel, TLS and the sync cost a server that does nothing else. That server is
// this program, started once more.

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
)

// measureFloors sends the bytes of a renewal as often as the lease was renewed. Only a file that grows has to sync its
// size too, so a log that is written beforehand has a lower floor.
func (t *trial) measureFloors(ctx context.Context, e encoding, renewal []byte) error {
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	if err != nil {
		return err
	}
	for _, name := range []string{appendFloor, overwriteFloor} {
		order := echoOrder{Chain: chain, Key: key, File: filepath.Join(t.scratch, name+"-"+string(e)), Size: len(renewal)}
		if name == overwriteFloor {
			order.Room = t.Renewals
		}
		if err := t.measureFloor(ctx, name, e, order, renewal); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) measureFloor(ctx context.Context, name string, e encoding, order echoOrder, message []byte) (err error) {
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
	onEcho, answer := *t, make([]byte, len(message))
	onEcho.pids = processes{echo.Pid()}
	err = onEcho.measure(ctx, name, e, t.Renewals, 1, func(context.Context, int) error {
		if err := socket.SetDeadline(time.Now().Add(patience)); err != nil {
			return err
		}
		if _, err := connection.Write(message); err != nil {
			return err
		}
		if _, err := io.ReadFull(connection, answer); err != nil || bytes.Equal(answer, message) {
			return err
		}
		return fmt.Errorf("the echo is %q", answer)
	})
	if err != nil {
		return err
	}
	stored, err := os.ReadFile(order.File)
	if err == nil && !bytes.Equal(stored, bytes.Repeat(message, t.Renewals)) {
		return errors.New("its file does not hold what was sent")
	}
	return err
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
