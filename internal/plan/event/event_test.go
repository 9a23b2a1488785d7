package event

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/hankloom/hankloom/api"
)

// Opening a record matches the start and the end of each line with patterns.
// If this test fails, stored journals and new ones have stopped being alike.
func TestFieldsKeepTheirOrder(t *testing.T) {
	at := time.Date(2026, 1, 2, 4, 4, 5, 6_700_000, time.FixedZone("east", 3600))
	line, err := json.Marshal(Event{ID: "1-abcdefghi", Timestamp: Time{Time: at}, Type: "info", Data: []byte(`{}`), Branch: "each#1", Seq: 7})
	const want = `{"id":"1-abcdefghi","timestamp":"2026-01-02T03:04:05.006Z","type":"info","data":{},"branch":"each#1","seq":7}`
	if err != nil || string(line) != want {
		t.Errorf("got %s, %v\nwant %s", line, err, want)
	}
	// A new field that is left out when empty would not show above.
	fields := reflect.VisibleFields(reflect.TypeFor[Event]())
	ends := []string{fields[0].Name, fields[1].Name, fields[2].Name, fields[len(fields)-1].Name}
	if !slices.Equal(ends, []string{"ID", "Timestamp", "Type", "Seq"}) {
		t.Errorf("the first three fields and the last are %v", ends)
	}
}

func TestAsDecodesOnlyItsOwnType(t *testing.T) {
	e := Event{Type: "info", Data: []byte(`{"message":"hello"}`)}
	if info, ok := As[Info](e); !ok || info.Message != "hello" {
		t.Errorf("got %+v, %v", info, ok)
	}
	if _, ok := As[Error](e); ok {
		t.Error("an info was taken for an error")
	}
	e.Data = []byte(`{"message":7}`)
	if _, ok := As[Info](e); ok {
		t.Error("a damaged payload was taken")
	}
}

func TestAnswerMustFitItsQuestion(t *testing.T) {
	for _, c := range []struct{ kind, verb, outcome, want string }{
		{Approval, api.Reject, "", "<nil>"},
		{Approval, api.Release, "", "a is not waiting for release, but for approve or reject"},
		{Job, api.Approve, "", "a is not waiting for approve, but for step"},
		{Job, Close, api.Absent, "a job is closed as completed or as failed"},
		{Uncertain, api.Resolve, api.Absent, "<nil>"},
		{Uncertain, api.Resolve, Failed, "an effect is resolved as completed or as absent"},
	} {
		if got := fmt.Sprint(CheckAnswer(api.Answer{ID: "a", Verb: c.verb, Outcome: c.outcome}, c.kind)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
