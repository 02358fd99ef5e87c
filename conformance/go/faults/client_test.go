// A plain client. Unlike client-go it never repeats a request, so each call is one operation of a history.

package faults

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

type protocol int

const (
	http1 protocol = 1
	http2 protocol = 2
)

func alternate(index int) protocol { return protocol(1 + index%2) }

type metadata struct {
	Namespace string            `json:"namespace,omitempty"`
	Name      string            `json:"name,omitempty"`
	Revision  int64             `json:"resourceVersion,omitempty,string"`
	Labels    map[string]string `json:"labels,omitempty"`
	Continue  string            `json:"continue,omitempty"`
}

// object has the fields in use of a Secret, a ConfigMap, a list of them and a Status.
type object struct {
	Metadata metadata          `json:"metadata"`
	Data     map[string][]byte `json:"data,omitempty"`
	Items    []object          `json:"items,omitempty"`
	Code     int               `json:"code,omitempty"`
	Message  string            `json:"message,omitempty"`
}

func newObject(name string, value []byte) object {
	return object{Metadata: metadata{Name: name}, Data: map[string][]byte{"value": value}}
}

const configMaps = "/api/v1/namespaces/default/configmaps"

func secrets(namespace string) string { return "/api/v1/namespaces/" + namespace + "/secrets" }

// refusal is an answer that is no success.
type refusal struct {
	code    int
	message string
}

func (r refusal) Error() string { return fmt.Sprintf("%d %s", r.code, r.message) }

// codeOf gives 200 for a success and 0 for no answer.
func codeOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	var refused refusal
	errors.As(err, &refused)
	return refused.code
}

// isOutage says whether a killed or busy server may cause the error.
func isOutage(err error) bool {
	switch codeOf(err) {
	case 0, http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

type client struct {
	*http.Transport
	url, token string
}

func (s *server) connect(user string, version protocol) *client {
	transport := &http.Transport{
		TLSClientConfig:    &tls.Config{RootCAs: s.authority, CurvePreferences: []tls.CurveID{tls.X25519}},
		Protocols:          &http.Protocols{},
		DisableCompression: true,
	}
	transport.Protocols.SetHTTP1(version == http1)
	transport.Protocols.SetHTTP2(version == http2)
	return &client{transport, s.url, s.password + user}
}

// send leaves the body of a success for the caller to read and close.
func (c *client) send(ctx context.Context, method, path string, headers map[string]string, body any) (*http.Response, error) {
	var content io.Reader
	if body != nil {
		content = bytes.NewReader(must(json.Marshal(body)))
	}
	request := must(http.NewRequestWithContext(ctx, method, c.url+path, content))
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := c.RoundTrip(request)
	if err != nil || response.StatusCode < 300 {
		return response, err
	}
	defer response.Body.Close()
	// The code is the answer, even if the text breaks off.
	text, _ := io.ReadAll(response.Body)
	return nil, refusal{response.StatusCode, string(text)}
}

// fetch copies the body of a success, and gives its length.
func (c *client) fetch(ctx context.Context, method, path string, headers map[string]string, body any, into io.Writer) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	response, err := c.send(ctx, method, path, headers, body)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return io.Copy(into, response.Body)
}

func (c *client) read(ctx context.Context, method, path string, headers map[string]string, body any) ([]byte, error) {
	var text bytes.Buffer
	_, err := c.fetch(ctx, method, path, headers, body, &text)
	return text.Bytes(), err
}

// do decodes the answer into result, unless that is nil.
func (c *client) do(ctx context.Context, method, path string, body any, result *object) error {
	text, err := c.read(ctx, method, path, nil, body)
	if err != nil || result == nil {
		return err
	}
	return decode(text, result)
}

// decode makes a whole answer that is not JSON a refusal, so that it does not pass for an outage.
func decode(text []byte, result any) error {
	if err := json.Unmarshal(text, result); err != nil {
		return refusal{-1, fmt.Sprintf("%v in %.200q", err, text)}
	}
	return nil
}
