// Package socket speaks Hankweave's WebSocket protocol for a hosted run. It only
// translates: what a command does is up to the run.
package socket

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/plan/event"
)

const (
	// maxFrame is far more than any command needs.
	maxFrame = 1 << 20
	// writeTime is how long a client may leave a message untaken before it is dropped.
	writeTime = 10 * time.Second
	// partingTime is how long clients get for the last events when the process ends.
	partingTime = 2 * time.Second
)

// Exits are the ways in which a client may end the process.
type Exits struct {
	// Orderly asks for the run to be closed, and returns at once.
	Orderly func()
	// Forced does not return.
	Forced func()
}

// Server serves one run.
type Server struct {
	run   *control.LocalRun
	exits Exits
	http  *http.Server
	// life ends when Close has waited long enough, and parting when Close begins.
	life    context.Context
	end     context.CancelFunc
	parting chan struct{}

	// rollback is when the rollback under way was asked for; nil if there is none.
	rollback atomic.Pointer[event.Time]
	stopping atomic.Bool

	mu      sync.Mutex
	clients map[*client]bool // nil once Close has begun
	serving sync.WaitGroup
}

// Serve answers on the run's listener until Close.
func Serve(run *control.LocalRun, exits Exits) *Server {
	s := &Server{run: run, exits: exits, parting: make(chan struct{}), clients: map[*client]bool{}}
	s.life, s.end = context.WithCancel(context.Background())
	s.http = &http.Server{Handler: http.HandlerFunc(s.accept), ReadHeaderTimeout: writeTime}
	go func() { _ = s.http.Serve(run.Listener()) }() // ends when the listener is closed
	return s
}

// Close sends each client the rest of the journal, and so comes after the run's.
func (s *Server) Close() {
	_ = s.http.Close() // the run has closed the listener
	s.mu.Lock()
	s.clients = nil
	s.mu.Unlock()
	close(s.parting)
	defer s.end()
	parted := make(chan struct{})
	go func() {
		s.serving.Wait()
		close(parted)
	}()
	select {
	case <-parted:
	case <-time.After(partingTime):
	}
}

func (s *Server) accept(w http.ResponseWriter, r *http.Request) {
	if !fromThisMachine(r) {
		http.Error(w, "Only programs and pages of this machine may connect; use ws://localhost", http.StatusForbidden)
		return
	}
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		http.Error(w, "This port speaks WebSocket only", http.StatusBadRequest)
		return
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // the origin is checked above
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxFrame)
	c := newClient(s, conn)
	admitted := s.admit(c)
	if !admitted {
		return
	}
	defer s.dismiss(c)
	c.serve()
}

// fromThisMachine looks at names, since any page in a browser can reach loopback,
// by its address or by a name that it points there.
func fromThisMachine(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return isLoopback("ws://"+r.Host) && (origin == "" || isLoopback(origin))
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback())
}

func (s *Server) admit(c *client) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clients == nil {
		return false
	}
	s.clients[c] = true
	s.serving.Add(1)
	return true
}

func (s *Server) dismiss(c *client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clients, c)
	s.serving.Done()
}

// broadcast waits for nobody.
func (s *Server) broadcast(pong event.Pong) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.clients {
		select {
		case c.pongs <- pong:
		default: // it has stopped reading, and is about to be dropped
		}
	}
}

// notice sees an event on its way out. A client that has heard of a rollback's
// end must not be told that it is still in progress.
func (s *Server) notice(e event.Event) {
	asked := s.rollback.Load()
	if asked != nil && event.Is[event.RollbackCompleted](e) && e.Timestamp.After(asked.Time) {
		s.rollback.CompareAndSwap(asked, nil)
	}
}
