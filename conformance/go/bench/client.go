// A plain HTTP/2 client. Unlike client-go it repeats nothing, so a 429 fails the measurement and cannot hide in it.

package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	patience = 3 * time.Minute
	// The usual user agent, and so the field manager of what the load creates.
	creator = "bench"
)

type credentials struct {
	url, token string
	tls        *tls.Config
}

func loadCredentials(kubeconfig string) (credentials, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return credentials{}, err
	}
	security, err := rest.TLSConfigFor(config)
	return credentials{config.Host, config.BearerToken, cmp.Or(security, &tls.Config{})}, err
}

// withToken gives another user of the same server.
func (c credentials) withToken(token string) credentials {
	return credentials{c.url, token, &tls.Config{RootCAs: c.tls.RootCAs, ServerName: c.tls.ServerName}}
}

// client is one connection.
type client struct {
	credentials
	transport *http.Transport
}

func (c credentials) newClient() *client {
	transport := &http.Transport{TLSClientConfig: c.tls.Clone(), Protocols: &http.Protocols{}, DisableCompression: true}
	transport.Protocols.SetHTTP2(true)
	return &client{c, transport}
}

type pool []*client

// connect shakes hands ahead of the load. Requests that raced to be first would each open a connection.
func (c credentials) connect(ctx context.Context, connections int) (clients pool, err error) {
	for range connections {
		clients = append(clients, c.newClient())
		if err := clients[len(clients)-1].call(ctx, request{path: "/version"}, nil); err != nil {
			clients.close()
			return nil, err
		}
	}
	return clients, nil
}

func (p pool) pick(index int) *client { return p[index%len(p)] }

func (p pool) close() {
	for _, c := range p {
		c.transport.CloseIdleConnections()
	}
}

// request is a GET of JSON unless it says otherwise. A PATCH is a merge patch unless it has another type, and its
// encoding is that of the answer alone.
type request struct {
	method, path string
	encoding     encoding
	body         []byte
	patchType    types.PatchType
	agent        string
	// The form of the answer, if its encoding does not say all.
	accept string
	gzip   bool
}

func post(path, format string, values ...any) request {
	return request{method: http.MethodPost, path: path, body: fmt.Appendf(nil, format, values...)}
}

func withQuery(path, query string) string {
	if strings.Contains(path, "?") {
		return path + "&" + query
	}
	return path + "?" + query
}

// refusal is an answer that is no success.
type refusal struct {
	code int
	text string
}

func (r refusal) Error() string { return r.text }

func isRefusal(err error, code int) bool {
	var refused refusal
	return errors.As(err, &refused) && refused.code == code
}

// open leaves the body of a success for the caller to read and close.
func (c *client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	message, err := http.NewRequestWithContext(ctx, r.method, c.url+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	mediaType := cmp.Or(r.encoding, asJSON).mediaType()
	message.Header = http.Header{"Accept": {cmp.Or(r.accept, mediaType)}, "User-Agent": {cmp.Or(r.agent, creator)}}
	if r.gzip {
		message.Header.Set("Accept-Encoding", "gzip")
	}
	if c.token != "" {
		message.Header.Set("Authorization", "Bearer "+c.token)
	}
	if r.method == http.MethodPatch {
		message.Header.Set("Content-Type", string(cmp.Or(r.patchType, types.MergePatchType)))
	} else if r.body != nil {
		message.Header.Set("Content-Type", mediaType)
	}
	response, err := c.transport.RoundTrip(message)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < 300 {
		return response.Body, nil
	}
	defer response.Body.Close()
	// The code is the answer, even if the text breaks off.
	text, _ := io.ReadAll(io.LimitReader(response.Body, 500))
	return nil, refusal{response.StatusCode, fmt.Sprintf("%s %s: %s %q", message.Method, r.path, response.Status, text)}
}

func (c *client) stream(ctx context.Context, r request, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	return read(body)
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// fetch lends the whole answer to the function.
func (c *client) fetch(ctx context.Context, r request, use func(body []byte) error) error {
	return c.stream(ctx, r, func(body io.Reader) error {
		buffer := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(buffer)
		buffer.Reset()
		if _, err := buffer.ReadFrom(io.LimitReader(body, 64*mib)); err != nil {
			return err
		}
		return use(buffer.Bytes())
	})
}

// call decodes a JSON answer into the result, unless that is nil.
func (c *client) call(ctx context.Context, r request, result any) error {
	return c.fetch(ctx, r, func(body []byte) error {
		if result == nil {
			return nil
		}
		return json.Unmarshal(body, result)
	})
}
