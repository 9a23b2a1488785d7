package socket

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/hankloom/hankloom/internal/plan/event"
)

// Locate asks the run on a port of this machine for its execution's folder.
func Locate(ctx context.Context, port int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTime)
	defer cancel()
	direct := &http.Client{Transport: &http.Transport{}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	conn, _, err := websocket.Dial(ctx, fmt.Sprintf("ws://127.0.0.1:%d", port), &websocket.DialOptions{HTTPClient: direct}) //nolint:bodyclose // Dial closes it
	if err == nil {
		defer func() { _ = conn.CloseNow() }()
		err = wsjson.Write(ctx, conn, request{Type: "handshake", Data: json.RawMessage(`{"mode":"` + readOnly + `"}`)})
	}
	for err == nil {
		var e event.Event
		err = wsjson.Read(ctx, conn, &e)
		if ready, ok := event.As[event.Ready](e); ok {
			return ready.ExecutionPath, nil
		}
	}
	return "", fmt.Errorf("no run answers on the port %d (%w); name its execution instead, as \"hankloom list\" shows it", port, err)
}
