package e2e

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/testing/fakeapi"
)

const (
	asReader = `"mode":"readonly"`
	asWriter = `"mode":"readandwrite"`
)

func TestClientSteersARunningCodon(t *testing.T) {
	w := newWorld(t)
	w.serve(func(r fakeapi.Request) fakeapi.Reply {
		if codonOf(r) != "c" && !w.exists("go") {
			<-r.Done
		}
		return signing(r)
	})
	w.hank(codon("a"), codon("b"), codon("c"))
	run := w.start(line()...)
	c := wsJoin(t, w.port(run), asWriter+`,"afterSeq":0`)
	c.await("codon.started")
	for _, command := range words("codon.next codon.redo") {
		c.refused("is running", command)
	}
	c.refused("is running", "codon.start", `"codonId":"c"`)
	c.order("codon.skip")
	equal(t, "the skipped codon succeeded", c.await("codon.completed").Data.Success, false)
	equal(t, "the next", c.await("codon.started").Data.CodonID, "b")
	c.refused("is running", "rollback.toLastSuccess")

	before := len(c.heard)
	c.order("codon.forceStop", `"reason":"it hangs"`)
	for !strings.Contains(c.await("info").Data.Message, "it hangs") {
	}
	equal(t, "the codon is said to have failed", slices.ContainsFunc(c.heard[before:], func(f wsFrame) bool {
		return f.Data.CodonID == "b" && f.Data.Transition.Data.To == "failed"
	}), true)
	status := report[control.Status](w, "status", "exec")
	equal(t, "the run and its codon", []string{status.State, status.Codons[1].Status}, words("failed failed"))
	equal(t, "seals", w.seals("exec"), words("skipped:a"))

	w.write("go", "")
	c.order("rollback.toCodon", `"codonId":"a"`, `"checkpointType":"end"`, `"autoRestart":true`)
	equal(t, "it restarts", c.await("rollback.completed").Data.AutoRestart, true)
	equal(t, "the close", c.drain(), websocket.StatusNormalClosure)
	run.wait(0)
	equal(t, "the log", words(w.read("exec/agentRoot/log.txt")), words("b c"))
	var seqs, want []int64
	for _, f := range c.heard[2:] {
		seqs = append(seqs, f.Seq)
	}
	for _, e := range w.journal("exec") {
		want = append(want, e.Seq)
	}
	equal(t, "the events that the client got", seqs, want)
}

func TestBadClientsLeaveTheRunUnharmed(t *testing.T) {
	w := newWorld(t)
	w.serve(func(r fakeapi.Request) fakeapi.Reply {
		reply := signing(r)
		reply.Text = strings.Repeat("long ", 12_000)
		return reply
	})
	w.hank(codon("a"), codon("b"), codon("c", rig(until("$WORLD/go"))))
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port := taken.Addr().(*net.TCPAddr).Port
	says(t, w.run(1, line("-p", fmt.Sprint(port))...), fmt.Sprint("the port ", port), "--port")
	equal(t, "an execution was made", w.exists("exec"), false)
	must(t, taken.Close())
	run := w.start(line("--port", fmt.Sprint(port))...)
	equal(t, "the port", w.port(run), port)
	run.awaitText("▶ c")
	attached := w.start("--attach", "-p", fmt.Sprint(port))
	attached.awaitText("▶ c")

	url := fmt.Sprint("http://127.0.0.1:", port)
	code, _ := get(t, url, "")
	equal(t, "plain HTTP", code, http.StatusBadRequest)
	for _, options := range []websocket.DialOptions{
		{HTTPHeader: http.Header{"Origin": {"https://example.com"}}},
		{HTTPHeader: http.Header{"Origin": {"http://localhost.example.com"}}},
		{HTTPHeader: http.Header{"Origin": {"null"}}},
		{Host: fmt.Sprint("example.com:", port)},
	} {
		_, response, _ := websocket.Dial(t.Context(), url, &options) //nolint:bodyclose // Dial closes it
		equal(t, fmt.Sprint("the answer to ", options.HTTPHeader, options.Host), response.StatusCode, http.StatusForbidden)
	}

	// This one asks for far more than the kernel buffers, and reads nothing.
	slow := wsJoin(t, port, asReader)
	for range 400 {
		slow.order("history.sync")
	}

	c := wsDial(t, port)
	turnedAway := func(text, why, code string) {
		t.Helper()
		c.say(text)
		f := c.await("error")
		says(t, f.Data.Message+f.Data.Context, why)
		equal(t, "the code, seq and fatality of "+text, fmt.Sprint(f.Data.Code, f.Seq, f.Data.Fatal), fmt.Sprint(code, 0, false))
	}
	turnedAway(`{"id":"1","type":"ping"}`, "handshake first", "")
	turnedAway(`{"type":"handshake"}`, "data.mode", "")
	turnedAway(`{"type":"handshake","data":{"mode":"admin"}}`, "data.mode", "")
	turnedAway(`{"type":"handshake","data":{"mode":"readonly","afterSeq":99999}}`, "afterSeq", "")
	equal(t, "frames before a handshake", len(c.heard), 4)
	c = wsJoin(t, port, asReader+`,"sendPreviousEvents":true`)
	history := c.welcome.Data.EventHistory
	equal(t, "the history's length and newest", []int{len(history), int(history[0].Seq)}, []int{min(50, c.welcome.Data.TotalEvents), c.welcome.Data.TotalEvents})
	equal(t, "the folders", []string{c.ready.Data.ExecutionPath, c.ready.Data.AgentRootPath}, []string{w.path("exec"), w.path("exec/agentRoot")})
	turnedAway(`{"id":`, "not JSON", "")
	turnedAway(``, "not JSON", "")
	turnedAway(`[]`, "JSON object", "")
	turnedAway(`{"type":"ping"}`, "needs an id", "")
	turnedAway(`{"id":"1","type":"codon.dance"}`, "no command", "")
	turnedAway(`{"id":"1","type":"codon.start","data":{"codonId":7}}`, "codonId", "")
	turnedAway(`{"id":"1","type":"rollback.toCodon","data":{"codonId":"a","checkpointType":"x"}}`, "checkpointType", "")
	turnedAway(`{"type":"handshake","data":{"mode":"readandwrite"}}`, "has had its handshake", "")
	for _, command := range words("server.shutdown server.force_shutdown codon.skip codon.forceStop rollback.toLastSuccess ping.broadcast") {
		turnedAway(`{"id":"1","type":"`+command+`"}`, command, "INSUFFICIENT_PERMISSIONS")
	}
	c.order("history.sync")
	for seq, more := int64(1), true; more; seq++ {
		batch := c.await("history.batch").Data
		equal(t, "the next event of the history", batch.Events[0].Seq, seq)
		more = batch.HasMore
	}

	other := wsJoin(t, port, asWriter+`,"acknowledge":true,"afterSeq":7`)
	equal(t, "the first event after a seq", other.next().Seq, 8)
	id := other.order("ping.broadcast")
	equal(t, "who pinged", c.await("pong").Data.ClientID, other.welcome.Data.ClientID)
	ack := other.await("command.ack").Data
	equal(t, "the acknowledgement", fmt.Sprint(ack.CommandID, ack.OK), fmt.Sprint(id, true))
	id = other.order("codon.next")
	other.await("error")
	ack = other.await("command.ack").Data
	equal(t, "that of a refusal", fmt.Sprint(ack.CommandID, ack.OK), fmt.Sprint(id, false))
	says(t, c.await("error").Data.Message, ack.Error)
	c.order("ping")
	equal(t, "the pong", c.await("pong").Data.Message, "pong")
	_ = other.conn.Write(t.Context(), websocket.MessageText, make([]byte, 1<<20+10)) // the close may come first
	equal(t, "the close after a huge frame", other.drain(), websocket.StatusMessageTooBig)
	eventually(t, "the slow client is dropped", func() bool { return slow.conn.Write(t.Context(), websocket.MessageText, []byte("{}")) != nil })

	w.write("go", "")
	equal(t, "the close", c.drain(), websocket.StatusNormalClosure)
	equal(t, "an acknowledgement that was not asked for", slices.ContainsFunc(c.heard, func(f wsFrame) bool { return f.Type == "command.ack" }), false)
	run.wait(0)
	attached.wait(0)
	equal(t, "codons", w.journal("exec").completed(), words("a b c"))
}
