package socket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/version"
)

const (
	followEvery = 25 * time.Millisecond
	// recentEvents is how many a handshake's response can carry.
	recentEvents = 50
	// maxQueued is how many of a client's commands may wait for their turn.
	maxQueued = 256
)

// client is one connection. It reads the journal from the file at its own pace,
// so nothing is queued for it and the run never waits for it.
type client struct {
	*Server
	conn *websocket.Conn
	id   string
	// terms has no mode before the handshake. Only the reading goroutine sets it.
	terms handshake
	queue chan func()
	pongs chan event.Pong

	// sending keeps a message after the events that came before it.
	sending sync.Mutex
	tail    *record.Tail // nil before the handshake
	// sent is the seq of the last event that the client has.
	sent int64
	gone bool
}

func newClient(s *Server, conn *websocket.Conn) *client {
	return &client{Server: s, conn: conn, id: newID(), queue: make(chan func(), maxQueued), pongs: make(chan event.Pong, 4*maxQueued)}
}

// serve returns when the connection has ended. Commands that were sent before then are still carried out.
func (c *client) serve() {
	go func() {
		for act := range c.queue {
			act()
		}
	}()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer close(c.queue)
		c.readFrames()
	}()
	tick := time.Tick(followEvery)
	for {
		select {
		case <-ended:
			return
		case <-c.parting:
			c.catchUp()
			_ = c.conn.Close(websocket.StatusNormalClosure, "the run's process is ending")
			return
		case pong := <-c.pongs:
			c.inTurn(func() {
				if c.tail != nil {
					write(c, envelop(pong))
				}
			})
		case <-tick:
			c.catchUp()
		}
	}
}

func (c *client) readFrames() {
	for {
		_, frame, err := c.conn.Read(c.life)
		if err != nil {
			return
		}
		c.receive(frame)
	}
}

// catchUp sends the events that the client lacks.
func (c *client) catchUp() { c.inTurn(func() {}) }

// inTurn catches the client up with the journal, and then has it to itself.
func (c *client) inTurn(then func()) {
	c.sending.Lock()
	defer c.sending.Unlock()
	if c.tail != nil && !c.gone {
		err := c.tail.Next(func(e event.Event) {
			if e.Seq > c.sent {
				c.notice(e)
				write(c, e)
			}
		})
		if err != nil {
			c.gone = true
			_ = c.conn.Close(websocket.StatusInternalError, "the journal cannot be read")
		}
	}
	then()
}

// send is for this client alone.
func (c *client) send(data event.Data) { c.inTurn(func() { write(c, envelop(data)) }) }

// write needs the client's turn. A write that times out closes the connection.
func write[T any](c *client, message T) {
	if c.gone {
		return
	}
	frame, err := json.Marshal(message)
	if err != nil {
		c.drop()
		return
	}
	ctx, cancel := context.WithTimeout(c.life, writeTime)
	defer cancel()
	if err := c.conn.Write(ctx, websocket.MessageText, frame); err != nil {
		c.drop()
	}
}

func (c *client) drop() {
	c.gone = true
	_ = c.conn.CloseNow()
}

func (c *client) shakeHands(data json.RawMessage) error {
	if c.terms.Mode != "" {
		return errors.New("this connection has had its handshake; open another for another mode")
	}
	terms, err := parseHandshake(data)
	if err != nil {
		return fmt.Errorf("handshake: %w", err)
	}
	tail := c.run.Journal()
	welcome, newest, err := readWelcome(tail, terms)
	if err != nil {
		return fmt.Errorf("read the journal: %w", err)
	}
	welcome.ClientID = c.id
	if after := terms.AfterSeq; after != nil {
		if *after < 0 || *after > newest {
			return fmt.Errorf("handshake: data.afterSeq must be from 0 to %d, the newest event of this execution", newest)
		}
		tail = c.run.Journal() // from the start again
		newest = *after
	}

	b, err := c.run.Bundle(c.life)
	if err != nil {
		return fmt.Errorf("read the stored hank: %w", err)
	}
	start := c.run.Info()
	c.terms = terms
	c.inTurn(func() {
		write(c, response{Type: "handshake.response", Data: welcome})
		write(c, envelop(event.Ready{
			ServerVersion: version.String(), ExecutionPath: string(start.Dir),
			AgentRootPath: start.Dir.Workspace(), DataPath: start.Dir.Input(),
			Port: c.run.Listener().Addr().(*net.TCPAddr).Port, OutputDirectory: b.Settings.Output,
		}))
		c.tail = tail
		c.sent = newest
	})
	c.run.Greet()
	return nil
}

// syncHistory holds each event back until it is known whether another follows.
func (c *client) syncHistory() error {
	held := []event.Event{}
	err := c.run.Journal().Next(func(e event.Event) {
		if len(held) > 0 {
			c.sending.Lock()
			write(c, envelop(event.HistoryBatch{Events: held, HasMore: true}))
			c.sending.Unlock()
		}
		held = []event.Event{e}
	})
	if err != nil {
		return fmt.Errorf("read the journal: %w", err)
	}
	c.send(event.HistoryBatch{Events: held})
	return nil
}
