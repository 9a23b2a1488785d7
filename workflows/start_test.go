package workflows_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

func TestABadArgumentFailsAtOnce(t *testing.T) {
	for argument, mistake := range map[string]string{
		`{}`:                             "it names no hank",
		`"hank.json"`:                    "it is a JSON string, not an object",
		`{"hank": "h", "maxDollars": 1}`: `unknown field "maxDollars"`,
		`{"hank": "h", "maxCost": -1}`:   "maxCost must be above 0",
		`{"hank": "h", "carried": {"branch": {}}}`: "only a hank starts a branch",
	} {
		r := newRig(t, codon("a"))
		r.input = json.RawMessage(argument)
		r.mustFail("The argument cannot be used: " + mistake + ". Give one JSON object")
		r.wantCalls()
		equal(t, "the state", r.status().State, api.Failed)
	}
}

// mustLeaveToNewerWorker wants a panic. The test suite ends the workflow with it, where a worker fails only the task.
func (r *rig) mustLeaveToNewerWorker(unknown string) {
	r.t.Helper()
	err := r.run()
	_, panicked := errors.AsType[*temporal.PanicError](err)
	if !panicked || !strings.Contains(err.Error(), "state from a newer Hankloom ("+unknown+")") {
		r.t.Errorf("the workflow ended with %v, want its task to fail for %s", err, unknown)
	}
}

func TestANewerInputIsLeftToAnotherWorker(t *testing.T) {
	r := newRig(t, codon("a"))
	r.input = json.RawMessage(`{"hank": "h", "head": {"stage": "", "added": true}}`)
	r.mustLeaveToNewerWorker(`unknown field "added"`)
	r.wantCalls()
}

func TestANewerPlanOrHeadIsLeftToAnotherWorker(t *testing.T) {
	for _, c := range []struct{ loaded, unknown string }{
		{`{"head": {"at": [{"id": "a"}], "stage": "review-owed"}}`, `unknown stage "review-owed"`},
		{`{"head": {"added": 1}}`, `unknown field "added"`},
		{`{"plan": {"steps": [{"id": "a", "type": "codon", "added": 1}]}}`, `unknown field "added"`},
		{`{"plan": {"steps": [{"id": "l", "type": "loop", "steps": [{"id": "a", "type": "vote"}]}]}}`, `unknown step type "vote"`},
		{`{"plan": {"steps": [{"id": "a", "type": "codon", "onFailure": "escalate"}]}}`, `unknown onFailure "escalate"`},
		{`{"plan": {"steps": [{"id": "l", "type": "loop", "until": "dawn"}]}}`, `unknown terminateOn "dawn"`},
	} {
		r := newRig(t)
		script(r, protocol.Load, json.RawMessage(c.loaded))
		r.mustLeaveToNewerWorker(c.unknown)
		r.wantCalls("Load")
	}
}

func TestARunThatCannotLoadHasNoEndToRecord(t *testing.T) {
	r := newRig(t, codon("a"))
	script(r, protocol.Load, protocol.FailRun("the bundle is gone"))
	r.mustFail("the bundle is gone")
	r.wantCalls("Load")
}
