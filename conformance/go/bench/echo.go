// The least that a durable server can do for a request: read it over TLS, write it to a file, sync, and send it back.
//
// That is four blocking system calls on one thread. They are raw, since Go would otherwise poll the socket and wake
// other threads around each, and the floor would come out too high.

package main

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	echoVariable = "BENCH_ECHO"
	// The first file that a child inherits after the standard three.
	echoSocket = 3
)

// echoOrder is what the benchmark asks of its child, as JSON in echoVariable.
type echoOrder struct {
	Chain, Key []byte
	File       string
	// The bytes of a request, and for how many requests the file is written beforehand.
	Size, Room int
	// Whether each request is answered with what the file holds, from memory, and is not written.
	SendsFile bool
}

// echoIfOrdered does not return in the child.
func echoIfOrdered() {
	if order := os.Getenv(echoVariable); order != "" {
		fmt.Fprintln(os.Stderr, serveEcho(order))
		os.Exit(2)
	}
}

// serveEcho goes on until it fails or is killed.
func serveEcho(text string) error {
	var order echoOrder
	if err := json.Unmarshal([]byte(text), &order); err != nil {
		return err
	}
	identity, err := tls.X509KeyPair(order.Chain, order.Key)
	if err != nil {
		return err
	}
	if err := unix.SetNonblock(echoSocket, false); err != nil {
		return err
	}
	config := &tls.Config{Certificates: []tls.Certificate{identity}, DynamicRecordSizingDisabled: true}
	if order.SendsFile {
		return sendFile(order, config)
	}
	file, err := os.Create(order.File)
	if err != nil {
		return err
	}
	defer file.Close()
	log, message := descriptor(file.Fd()), make([]byte, order.Size)
	for index := range order.Room {
		if _, err := file.WriteAt(message, int64(index*order.Size)); err != nil {
			return err
		}
	}
	if err := log.sync(); err != nil {
		return err
	}
	connection := tls.Server(blockingConn{socket: echoSocket}, config)
	for {
		if _, err := io.ReadFull(connection, message); err != nil {
			return err
		}
		if _, err := log.write(message); err != nil {
			return err
		}
		if err := log.sync(); err != nil {
			return err
		}
		if _, err := connection.Write(message); err != nil {
			return err
		}
	}
}

// sendFile gathers TLS records into packets, as a good server does.
func sendFile(order echoOrder, config *tls.Config) error {
	content, err := os.ReadFile(order.File)
	socket := &gatheringConn{blockingConn{socket: echoSocket}, bufio.NewWriterSize(blockingConn{socket: echoSocket}, 64*kib)}
	connection, message := tls.Server(socket, config), make([]byte, order.Size)
	for err == nil {
		if _, err = io.ReadFull(connection, message); err == nil {
			_, err = connection.Write(content)
		}
	}
	return err
}

// gatheringConn sends the last of what was written when it is next read.
type gatheringConn struct {
	blockingConn
	gathered *bufio.Writer
}

func (c *gatheringConn) Write(data []byte) (int, error) { return c.gathered.Write(data) }

func (c *gatheringConn) Read(data []byte) (int, error) {
	if err := c.gathered.Flush(); err != nil {
		return 0, err
	}
	return c.blockingConn.Read(data)
}

type descriptor uintptr

func (d descriptor) transfer(call uintptr, data []byte) (int, error) {
	count, _, failure := unix.RawSyscall(call, uintptr(d), uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	if failure != 0 {
		return 0, failure
	}
	return int(count), nil
}

func (d descriptor) write(data []byte) (int, error) {
	count, err := d.transfer(unix.SYS_WRITE, data)
	if err == nil && count < len(data) {
		err = io.ErrShortWrite
	}
	return count, err
}

func (d descriptor) sync() error {
	_, err := d.transfer(unix.SYS_FDATASYNC, nil)
	return err
}

// blockingConn has only the methods that TLS calls on a connection that is never closed.
type blockingConn struct {
	net.Conn
	socket descriptor
}

func (c blockingConn) Read(data []byte) (int, error) {
	count, err := c.socket.transfer(unix.SYS_READ, data)
	if err == nil && count == 0 {
		err = io.EOF
	}
	return count, err
}

func (c blockingConn) Write(data []byte) (int, error) { return c.socket.write(data) }
