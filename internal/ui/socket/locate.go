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
	ready, err := awaitReady(ctx, fmt.Sprintf("ws://127.0.0.1:%d", port))
	if err != nil {
		return "", fmt.Errorf(`no run answers on the port %d (%w); name its execution instead, as "hankloom list" shows it`, port, err)
	}
	return ready.ExecutionPath, nil
}

func awaitReady(ctx context.Context, url string) (event.Ready, error) {
	// No proxy and no redirect may lead away from this machine.
	direct := &http.Client{
		Transport:     &http.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	conn, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: direct}) //nolint:bodyclose // Dial closes it
	if err != nil {
		return event.Ready{}, err
	}
	defer func() { _ = conn.CloseNow() }()
	hello := request{Type: "handshake", Data: json.RawMessage(`{"mode":"` + readOnly + `"}`)}
	if err := wsjson.Write(ctx, conn, hello); err != nil {
		return event.Ready{}, err
	}
	for {
		var e event.Event
		if err := wsjson.Read(ctx, conn, &e); err != nil {
			return event.Ready{}, err
		}
		if ready, ok := event.As[event.Ready](e); ok {
			return ready, nil
		}
	}
}
