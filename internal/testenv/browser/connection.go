package browser

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"
)

const patience = time.Minute

type object = map[string]any

// A connection carries one command at a time. Any script error or breach of the content policy fails its test.
type connection struct {
	t      *testing.T
	socket *websocket.Conn
	lastID int64
}

func connect(t *testing.T, address string) *connection {
	socket, _, err := websocket.Dial(t.Context(), address, nil) //nolint:bodyclose // Dial closes it
	check(t, err)
	socket.SetReadLimit(-1)
	t.Cleanup(func() { _ = socket.CloseNow() })
	return &connection{t: t, socket: socket}
}

func (c *connection) firstTab(t *testing.T) Tab {
	blank := Tab{t: t, connection: c}
	blank.do("session.subscribe", object{"events": []string{"log.entryAdded"}})
	blank.do("script.addPreloadScript", object{"functionDeclaration": `() => addEventListener("securitypolicyviolation",
		(event) => console.error("the content policy was breached: " + event.violatedDirective))`})
	return blank.Another()
}

func (c *connection) send(method string, params object) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	c.lastID++
	err := wsjson.Write(ctx, c.socket, object{"id": c.lastID, "method": method, "params": params})
	for err == nil {
		var data []byte
		_, data, err = c.socket.Read(ctx)
		switch message := gjson.ParseBytes(data); {
		case message.Get("params.level").Str == "error":
			c.t.Errorf("the browser reports: %s, at %s", message.Get("params.text"), message.Get("params.stackTrace.callFrames.0"))
		case message.Get("id").Int() != c.lastID:
		case message.Get("type").Str == "error":
			return message, fmt.Errorf("%s: %s", method, strings.TrimSpace(message.Get("message").Str))
		default:
			return message.Get("result"), nil
		}
	}
	return gjson.Result{}, err
}
