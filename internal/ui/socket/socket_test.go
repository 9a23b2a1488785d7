package socket

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

func TestFaultsOfACommandAreNamed(t *testing.T) {
	for frame, want := range map[string]string{
		`{"id":`:                          "not JSON",
		``:                                "not JSON",
		`[]`:                              "expected a JSON object, but got a JSON array",
		`{"type":"ping"}`:                 "needs an id",
		`{"id":"1","type":"codon.dance"}`: `no command "codon.dance"; the commands are checkpoint.list, `,
		`{"id":"1","type":"codon.start"}`: "needs data.codonId",
		`{"id":"1","type":"codon.start","data":{"codonId":7}}`:                             "codonId cannot be a JSON number",
		`{"id":"1","type":"rollback.toCheckpoint","data":{}}`:                              "needs data.checkpointSha",
		`{"id":"1","type":"rollback.toCodon","data":{"codonId":"a","checkpointType":"x"}}`: "one of completed, end, error",
	} {
		var r request
		err := decode([]byte(frame), &r)
		if err == nil {
			_, err = parseCommand(r, handshake{Mode: readAndWrite})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", frame, err, want)
		}
	}
}

func TestCommandNeedsAHandshakeWithAMode(t *testing.T) {
	ping := request{ID: new("1"), Type: "ping"}
	if _, err := parseCommand(ping, handshake{}); err == nil {
		t.Error("a command was taken before the handshake")
	}
	if _, err := parseHandshake([]byte(`{"mode":"admin"}`)); err == nil {
		t.Error("an unknown mode was taken")
	}
	terms, err := parseHandshake([]byte(`{"mode":"readonly"}`))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := parseCommand(ping, terms); err != nil {
		t.Error(err)
	}
}

func TestOnlyThisMachineMayConnect(t *testing.T) {
	for _, c := range []struct {
		host, origin string
		want         bool
	}{
		{"127.0.0.1:7777", "", true},
		{"LOCALHOST:7777", "http://[::1]:3000", true},
		{"localhost:7777", "https://example.com", false},
		{"localhost:7777", "http://localhost.example.com", false},
		{"localhost:7777", "null", false},
		{"example.com:7777", "", false},
	} {
		r := &http.Request{Host: c.host, Header: http.Header{"Origin": {c.origin}}}
		if got := fromThisMachine(r); got != c.want {
			t.Errorf("host %q and origin %q: got %v", c.host, c.origin, got)
		}
	}
}

func TestWelcomeHasTheNewestEventsFirst(t *testing.T) {
	dir := t.TempDir()
	rec, err := record.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer rec.Close()
	if err := rec.Emit(slices.Repeat([]event.Data{event.Info{}}, 60)...); err != nil {
		t.Fatal(err)
	}
	w, newest, err := readWelcome(record.NewTail(dir), handshake{SendPreviousEvents: true})
	if err != nil || newest != 60 || w.TotalEvents != 60 || len(w.EventHistory) != 50 || w.EventHistory[0].Seq != 60 {
		t.Errorf("newest %d, %d in all, %d sent: %v", newest, w.TotalEvents, len(w.EventHistory), err)
	}
	w, _, err = readWelcome(record.NewTail(dir), handshake{})
	if err != nil || len(w.EventHistory) != 0 {
		t.Errorf("%d were sent unasked: %v", len(w.EventHistory), err)
	}
}

func seal(id, run, codon, kind string, current bool) inspect.Seal {
	return inspect.Seal{Checkpoint: checkpoint.Checkpoint{ID: id, Run: run, Codon: codon, Type: kind}, Current: current}
}

var someSeals = []inspect.Seal{
	seal("a1", "first", "a", event.RigCheckpoint, true),
	seal("a2", "first", "a", event.CompletedCheckpoint, true),
	seal("b1", "first", "b", event.CompletedCheckpoint, false),
	seal("b2", "second", "b", event.ErrorCheckpoint, true),
	seal("c1", "second", "c", event.RigCheckpoint, true),
}

func TestRollbacksPickTheirCheckpoint(t *testing.T) {
	for _, c := range []struct {
		pick func([]inspect.Seal, arguments) (string, error)
		args arguments
		want string // or the start of the error
	}{
		{byPrefix, arguments{CheckpointSha: "b"}, "b2"},
		{byPrefix, arguments{CheckpointSha: "b1"}, "b1"},
		{byPrefix, arguments{CheckpointSha: "a"}, `"a" is ambiguous`},
		{byPrefix, arguments{CheckpointSha: "z"}, "no checkpoint starts"},
		{byCodon, arguments{CodonID: "a", CheckpointType: "start"}, "a1"},
		{byCodon, arguments{CodonID: "a", CheckpointType: "end"}, "a2"},
		{byCodon, arguments{CodonID: "b", CheckpointType: "start"}, "b2"},
		{byCodon, arguments{CodonID: "c", CheckpointType: "end"}, "c1"},
		{byCodon, arguments{CodonID: "b", CheckpointType: "completed"}, "the present timeline has no"},
		{lastSuccess, arguments{}, "a2"},
	} {
		got, err := c.pick(someSeals, c.args)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.args, got, c.want)
		}
	}
}

func TestListedRigHasItsCodonsStatus(t *testing.T) {
	for run, want := range map[string]string{
		"":       "c1 running, b2 failed, b1 completed, a2 completed, a1 completed",
		"second": "c1 running, b2 failed",
	} {
		var got []string
		for _, c := range listed(someSeals, run) {
			got = append(got, c.SHA+" "+c.Status)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("run %q: got %q, want %q", run, got, want)
		}
	}
}
