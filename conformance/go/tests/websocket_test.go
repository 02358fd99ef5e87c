// Watches over WebSocket, and upgrades to aggregated APIs.

package tests

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/gorilla/websocket"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/json"
)

func TestAWatchOverWebSocketSendsAMessageForEachEvent(t *testing.T) {
	t.Parallel()
	config := startServer(t)
	for name, mediaType := range mediaTypes {
		namespace := newNamespace(t, config)
		secrets := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets(namespace)
		for _, name := range []string{"a", "b"} {
			must(secrets.Create(deadline(t), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
		}
		dialer := websocket.Dialer{TLSClientConfig: must(rest.TLSConfigFor(config))}
		url := "wss" + config.Host[len("https"):] + "/api/v1/namespaces/" + namespace + "/secrets?watch=true&timeoutSeconds=2"
		socket, _, err := dialer.DialContext(deadline(t), url, http.Header{"Accept": {mediaType}, "Origin": {config.Host}})
		check(t, err)
		next := func() string {
			kind, message, err := socket.ReadMessage()
			check(t, err)
			var event metav1.WatchEvent
			if (kind == websocket.TextMessage) != (name == "json") {
				t.Errorf("%s comes in messages of type %d", name, kind)
			} else if name == "json" {
				check(t, json.UnmarshalCaseSensitivePreserveInts(message, &event))
			} else {
				check(t, event.Unmarshal(message))
			}
			object, _, err := clientscheme.Codecs.UniversalDeserializer().Decode(event.Object.Raw, nil, nil)
			check(t, err)
			return event.Type + " " + object.(*corev1.Secret).Name + ", "
		}
		expectText(t, next()+next(), "ADDED a", "ADDED b")
		check(t, secrets.Delete(deadline(t), "a", metav1.DeleteOptions{}))
		expectText(t, next()+transcript(socket), "DELETED a, websocket: close 1000")
		_ = socket.Close()
	}
}

func TestAWatchOverWebSocketEndsWithAnErrorOrABookmark(t *testing.T) {
	t.Parallel()
	server := launch(t)
	config, watch := server.config(), "/api/v1/secrets?watch=true&allowWatchBookmarks=true"
	open := dialWebSocket(t, config, watch, "base64url.bearer.authorization.k8s.io.c2VjcmV0", "any")
	expectText(t, open.Subprotocol(), "any")
	future := transcript(dialWebSocket(t, config, watch+"&resourceVersion=99999999"))
	expectText(t, future, `1 "{\"type\":\"ERROR\"`, "ResourceVersionTooLarge", "close 1000")
	server.stop()
	expectText(t, transcript(open), "BOOKMARK", "close 1000", "!ERROR")
}

func TestAnUpgradeReachesAnAggregatedAPI(t *testing.T) {
	t.Parallel()
	config := launch(t).config()
	backend := startBackend(t, config, "a", 10)
	backend.routes.HandleFunc(backend.root()+"/console", func(w http.ResponseWriter, r *http.Request) {
		socket := must((&websocket.Upgrader{Subprotocols: []string{"chat"}, CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil))
		defer socket.Close()
		_, message, _ := socket.ReadMessage()
		_ = socket.WriteMessage(websocket.TextMessage, fmt.Append(message, r.URL.RawQuery, r.Header))
	})
	socket := dialWebSocket(t, config, backend.root()+"/console?a=b", "base64url.bearer.authorization.k8s.io.c2VjcmV0", "chat")
	check(t, socket.WriteMessage(websocket.TextMessage, []byte("hello ")))
	expectText(t, transcript(socket), "hello a=b", "X-Remote-User:[coracle-admin]", "Sec-Websocket-Protocol:[chat]")
}
