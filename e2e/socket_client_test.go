package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// wsFrame and wsPeer are a client of Hankweave's protocol. They share no type with
// the program, so that a field that is renamed there fails here.
type wsFrame struct {
	ID, Timestamp, Type string
	Seq                 int64
	Data                struct {
		ClientID, Mode, ExecutionPath, AgentRootPath, ServerVersion string
		Message, Reason, Code, Severity, Context, CommandID, Error  string
		CodonID, CheckpointType, RunID, CurrentBranch               string
		TransitionType                                              string
		Port, TotalEvents, CurrentStep, TotalSteps                  int
		Fatal, Success, HasMore, OK, AutoRestart                    bool
		EventHistory, Events                                        []wsFrame
		Checkpoints                                                 []struct{ CodonID, CheckpointType, SHA, Status string }
		Transition                                                  struct {
			Data struct {
				To                 string
				StartingConditions struct{ Reason string }
			}
		}
	}
}

type wsPeer struct {
	t    *testing.T
	conn *websocket.Conn
	sent int
	// heard is every frame so far.
	heard          []wsFrame
	welcome, ready wsFrame
}

// port waits for a run to announce its port.
func (w *world) port(p *process) int {
	var lock struct{ Pid, Port int }
	p.await("announce a port", func() bool {
		return json.Unmarshal([]byte(w.read("exec/.hankweave/runtime.lock")), &lock) == nil && lock.Port != 0 && lock.Pid == p.cmd.Process.Pid
	})
	return lock.Port
}

func wsDial(t *testing.T, port int) *wsPeer {
	conn, _, err := websocket.Dial(t.Context(), fmt.Sprintf("ws://localhost:%d/ws", port), nil) //nolint:bodyclose // Dial closes it
	must(t, err)
	conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return &wsPeer{t: t, conn: conn}
}

// wsJoin connects, with the given members in the handshake's data.
func wsJoin(t *testing.T, port int, terms string) *wsPeer {
	p := wsDial(t, port)
	p.say(`{"type":"handshake","data":{` + terms + `}}`)
	p.welcome, p.ready = p.next(), p.next()
	equal(t, "the first frames", []string{p.welcome.Type, p.ready.Type}, words("handshake.response server.ready"))
	return p
}

func (p *wsPeer) say(text string) {
	p.t.Helper()
	must(p.t, p.conn.Write(p.t.Context(), websocket.MessageText, []byte(text)))
}

// order sends a command, with the given members as its data, and returns its id.
func (p *wsPeer) order(command string, data ...string) string {
	p.t.Helper()
	p.sent++
	id, rest := fmt.Sprint("c", p.sent), ""
	if data != nil {
		rest = `,"data":{` + strings.Join(data, ",") + `}`
	}
	p.say(fmt.Sprintf(`{"id":%q,"type":%q%s}`, id, command, rest))
	return id
}

func (p *wsPeer) read() (f wsFrame, err error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	_, text, err := p.conn.Read(ctx)
	if err == nil {
		err = json.Unmarshal(text, &f)
		p.heard = append(p.heard, f)
	}
	return f, err
}

func (p *wsPeer) next() wsFrame {
	p.t.Helper()
	f, err := p.read()
	must(p.t, err)
	return f
}

// await returns the next frame of a type. An error that was not waited for fails the test.
func (p *wsPeer) await(kind string) wsFrame {
	p.t.Helper()
	for {
		if f := p.next(); f.Type == kind {
			return f
		} else if f.Type == "error" && !f.Data.Fatal {
			p.t.Fatalf("waiting for %s, got the error %q", kind, f.Data.Message)
		}
	}
}

// refused sends a command that the run turns down, for all to see.
func (p *wsPeer) refused(why, command string, data ...string) {
	p.t.Helper()
	p.order(command, data...)
	f := p.await("error")
	says(p.t, f.Data.Message, why)
	equal(p.t, command+" is refused in the journal, with no code", f.Seq > 0 && f.Data.Code == "" && !f.Data.Fatal, true)
}

// idles waits until the run does, and returns the codons that ended on the way.
func (p *wsPeer) idles(reason string) []string {
	p.t.Helper()
	from, ended := len(p.heard), []string{}
	for p.await("server.idle").Data.Reason == "startup" && reason != "startup" { // another client has come
	}
	equal(p.t, "why it is idle", p.heard[len(p.heard)-1].Data.Reason, reason)
	for _, f := range p.heard[from:] {
		if f.Type == "codon.completed" {
			ended = append(ended, f.Data.CodonID)
		}
	}
	return ended
}

// drain reads to the end of the connection, and says how it was closed.
func (p *wsPeer) drain() websocket.StatusCode {
	for {
		if _, err := p.read(); err != nil {
			return websocket.CloseStatus(err)
		}
	}
}
