package codex

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

const loopback = "127.0.0.1"

// relay is the endpoint that the program takes for its provider.
type relay struct {
	url string
	// token keeps the machine's other users from spending our key.
	token  string
	calls  chan exchange
	server *http.Server
}

// exchange is a request of the program's, which waits for the events of its reply.
type exchange struct {
	header http.Header
	body   []byte
	answer chan<- []json.RawMessage // never blocks
}

func startRelay() (*relay, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	r := &relay{url: "http://" + listener.Addr().String() + "/v1", token: rand.Text(), calls: make(chan exchange)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/responses", r.serve)
	r.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = r.server.Serve(listener) }() // it ends with close
	return r, nil
}

func (r *relay) close() { _ = r.server.Close() }

func (r *relay) serve(w http.ResponseWriter, req *http.Request) {
	if subtle.ConstantTimeCompare([]byte(req.Header.Get("Authorization")), []byte("Bearer "+r.token)) != 1 {
		http.Error(w, "this endpoint serves one launch of Codex", http.StatusUnauthorized)
		return
	}
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return // the program has gone
	}
	// Once the stream is open, the only limit on the wait is the one that we set.
	w.Header().Set("Content-Type", "text/event-stream")
	if err := http.NewResponseController(w).Flush(); err != nil {
		return
	}
	answer := make(chan []json.RawMessage, 1)
	select {
	case r.calls <- exchange{header: req.Header, body: body, answer: answer}:
	case <-req.Context().Done():
		return
	}
	select {
	case events := <-answer:
		for _, e := range events {
			fmt.Fprintf(w, "data: %s\n\n", encode(e)) // encoding puts it on one line
		}
	case <-req.Context().Done():
	}
}
