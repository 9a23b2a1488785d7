package socket

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

// kind says who may give a command, and when.
type kind int

const (
	reads   kind = iota // anyone, at any time
	stops               // a writer, at any time
	writes              // a writer, in turn, and not during a rollback
	rewinds             // the same, and it is one
)

type command struct {
	kind kind
	run  func(*client, arguments) error
}

var commands = map[string]command{
	"codon.start":     {writes, func(c *client, a arguments) error { return c.run.StartCodon(c.life, a.CodonID, a.SkipPreCommands) }},
	"codon.next":      {writes, func(c *client, _ arguments) error { return c.run.Next(c.life) }},
	"codon.skip":      {writes, (*client).skip},
	"codon.redo":      {writes, func(c *client, _ arguments) error { return c.run.Redo(c.life) }},
	"codon.forceStop": {writes, (*client).forceStop},

	"rollback.toCheckpoint":  {rewinds, rollback(byPrefix)},
	"rollback.toCodon":       {rewinds, rollback(byCodon)},
	"rollback.toLastSuccess": {rewinds, rollback(lastSuccess)},
	"checkpoint.list":        {reads, (*client).listCheckpoints},

	"history.sync":   {reads, func(c *client, _ arguments) error { return c.syncHistory() }},
	"ping":           {reads, func(c *client, _ arguments) error { c.send(pong("")); return nil }},
	"ping.broadcast": {writes, func(c *client, _ arguments) error { c.broadcast(pong(c.id)); return nil }},

	shutdown:      {stops, (*client).announceShutdown},
	forceShutdown: {stops, (*client).announceShutdown},
}

const (
	shutdown      = "server.shutdown"
	forceShutdown = "server.force_shutdown"
)

func pong(from string) event.Pong {
	return event.Pong{Message: "pong", Timestamp: event.Now(), ClientID: from}
}

// receive never waits for the run, so that a ping or a shutdown is heard at any time.
func (c *client) receive(frame []byte) {
	var r request
	// The copy is never nil, so that an empty frame is not taken for absent data.
	if err := decode(append([]byte{}, frame...), &r); err != nil {
		c.turnAway(r, event.Error{Message: err.Error()})
		return
	}
	if r.Type == "handshake" {
		if err := c.shakeHands(r.Data); err != nil {
			c.turnAway(r, event.Error{Message: err.Error()})
		}
		return
	}
	args, err := parseCommand(r, c.terms)
	if err != nil {
		c.turnAway(r, event.Error{Message: err.Error()})
		return
	}
	c.dispatch(r, args)
}

// dispatch carries out a command at once, queues it, or says why it may not be given.
func (c *client) dispatch(r request, args arguments) {
	cmd := commands[r.Type]
	takesTurn := cmd.kind == writes || cmd.kind == rewinds
	if takesTurn && c.rollback.Load() != nil {
		c.forbid(r, rollbackInProgress, "A rollback is in progress; send "+r.Type+" again after rollback.completed")
		return
	}
	if cmd.kind != reads && c.terms.Mode == readOnly {
		c.forbid(r, notPermitted, fmt.Sprintf("A read-only client cannot send %s; connect with the mode %q", r.Type, readAndWrite))
		return
	}
	if takesTurn {
		c.enqueue(r, cmd, args)
		return
	}
	err := cmd.run(c, args)
	c.conclude(r, err)
	if cmd.kind == stops {
		c.exit(r.Type == forceShutdown)
	}
}

func (c *client) enqueue(r request, cmd command, args arguments) {
	if len(c.queue) == maxQueued {
		c.turnAway(r, event.Error{Message: fmt.Sprintf("%d commands are waiting already; send this one later", maxQueued)})
		return
	}
	asked := new(event.Now())
	if cmd.kind == rewinds {
		first := c.rollback.CompareAndSwap(nil, asked)
		if !first {
			c.forbid(r, rollbackInProgress, "Another client has just begun a rollback")
			return
		}
	}
	c.queue <- func() {
		err := cmd.run(c, args)
		c.rollback.CompareAndSwap(asked, nil) // only if the rollback was this command
		c.conclude(r, err)
	}
}

// Codes of the errors for a command that is well formed, but may not be given.
const (
	rollbackInProgress = "ROLLBACK_IN_PROGRESS"
	notPermitted       = "INSUFFICIENT_PERMISSIONS"
)

func (c *client) forbid(r request, code, message string) {
	c.turnAway(r, event.Error{Message: message, Code: code, Severity: event.OfOperation, Context: "command: " + r.Type})
}

// parseCommand returns a command's arguments, or what is wrong with it as it is written.
func parseCommand(r request, terms handshake) (arguments, error) {
	var a arguments
	if terms.Mode == "" {
		return a, fmt.Errorf(`send a handshake first, such as {"type":"handshake","data":{"mode":%q}}`, readOnly)
	}
	if _, known := commands[r.Type]; !known {
		names := strings.Join(slices.Sorted(maps.Keys(commands)), ", ")
		return a, fmt.Errorf("there is no command %q; the commands are %s", excerpt.Line(r.Type, 100), names)
	}
	if r.ID == nil {
		return a, errors.New(r.Type + " needs an id, which is any string")
	}
	if err := decode(r.Data, &a); err != nil {
		return a, fmt.Errorf("the data of %s: %w", r.Type, err)
	}
	switch {
	case (r.Type == "codon.start" || r.Type == "rollback.toCodon") && a.CodonID == "":
		return a, errors.New(r.Type + " needs data.codonId")
	case r.Type == "rollback.toCheckpoint" && a.CheckpointSha == "":
		return a, errors.New(r.Type + " needs data.checkpointSha")
	case r.Type == "rollback.toCodon" && sealsMeant[a.CheckpointType] == nil:
		return a, fmt.Errorf("%s needs data.checkpointType, one of %s", r.Type, strings.Join(slices.Sorted(maps.Keys(sealsMeant)), ", "))
	}
	return a, nil
}

// turnAway tells only the sender, since nothing has reached the run.
func (c *client) turnAway(r request, e event.Error) {
	c.send(e)
	c.acknowledge(r, e.Message)
}

// conclude journals a refusal, so that everyone who watches sees it.
func (c *client) conclude(r request, err error) {
	if err == nil {
		c.acknowledge(r, "")
		return
	}
	e := event.Error{Message: fmt.Sprintf("Cannot do %s: %s", r.Type, excerpt.Line(err.Error(), 1000)), Severity: event.OfOperation}
	if c.run.Emit(e) != nil {
		c.send(e)
	}
	c.acknowledge(r, e.Message)
}

func (c *client) acknowledge(r request, refusal string) {
	if c.terms.Acknowledge && r.ID != nil {
		c.send(event.Ack{CommandID: *r.ID, OK: refusal == "", Error: refusal})
	}
}

func (c *client) forceStop(a arguments) error {
	if err := c.run.Cancel(c.life); err != nil {
		return err
	}
	return c.run.Emit(because("A client has force-stopped the run", a.Reason))
}

func (c *client) announceShutdown(a arguments) error {
	_ = c.run.Emit(because("A client has asked for a shutdown", a.Reason)) // a journal that fails must not prevent it
	return nil
}

func (c *client) exit(force bool) {
	askedBefore := c.stopping.Swap(true)
	if askedBefore || force {
		c.exits.Forced()
	}
	c.exits.Orderly()
}

func because(what, reason string) event.Info {
	if reason != "" {
		what += ": " + excerpt.Line(reason, 500)
	}
	return event.Info{Message: what}
}

func (c *client) skip(arguments) error {
	_, err := c.run.Skip(c.life)
	return err
}
