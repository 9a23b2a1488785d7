package workflows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// Input starts a run. A new hank on a pool is an Argument or a Ticket. Resuming,
// forking, recovering without a history and continuing as new all name an
// Execution and a Head.
type Input struct {
	api.Argument
	Ticket string `json:"ticket,omitempty"`

	Execution string `json:"execution,omitempty"`
	// Local is set when one worker serves the execution, from its only copy.
	Local bool `json:"local,omitempty"`
	// Head is the state to go on from; the zero value is the start of the hank.
	Head plan.State `json:"head,omitzero"`
	// Carried is set only by the workflow itself, for a branch or when it continues as new.
	Carried carried `json:"carried,omitzero"`

	problem string
}

// carried is what the workflow knows beyond its last seal.
type carried struct {
	Run    string `json:"run"`
	Bundle string `json:"bundle"`
	Try    try    `json:"try,omitzero"`
	// Exact and Again go to the next activity; see activities.Job.
	Exact bool `json:"exact,omitempty"`
	Again bool `json:"again,omitempty"`
	// Queue is that of the pool's worker that has the execution.
	Queue  string          `json:"queue,omitempty"`
	Wishes wishes          `json:"wishes,omitzero"`
	Opened protocol.Opened `json:"opened,omitzero"`
	// Stepwise has the run pause before a step if Stepped, which is set by the end of one.
	Stepwise bool `json:"stepwise,omitempty"`
	Stepped  bool `json:"stepped,omitempty"`
	// Branch is set in a child workflow.
	Branch *protocol.Branch `json:"branch,omitempty"`
}

// UnmarshalJSON keeps what is wrong with a person's argument for the workflow
// to report. An unknown key is wrong: it may be a misspelt cap.
func (in *Input) UnmarshalJSON(data []byte) error {
	type fields Input
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode((*fields)(in))
	var wrongType *json.UnmarshalTypeError
	switch {
	case errors.As(err, &wrongType) && wrongType.Field == "":
		in.problem = "it is a JSON " + wrongType.Value + ", not an object"
	case errors.As(err, &wrongType):
		in.problem = fmt.Sprintf("%s cannot be a %s", strings.TrimPrefix(wrongType.Field, "Argument."), wrongType.Value)
	case err != nil:
		in.problem = short(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func (in *Input) check(info *workflow.Info) error {
	if info.CronSchedule != "" {
		// Its runs share a first run id, and would all be one execution.
		return protocol.FailRun(`A hank cannot be a cron workflow; make a Schedule, with "hankloom submit --cron" or "temporal schedule create"`)
	}
	problem := in.problem
	switch {
	case problem != "":
	case in.Hank == "" && in.Ticket == "" && in.Execution == "":
		problem = "it names no hank"
	case in.MaxCost < 0:
		problem = "maxCost must be above 0"
	case (in.Carried.Branch != nil) != (info.WorkflowType.Name == api.BranchWorkflowType) || (in.Carried.Branch != nil && info.ParentWorkflowExecution == nil):
		problem = "only a hank starts a branch"
	default:
		return nil
	}
	return protocol.FailRun(fmt.Sprintf(`The argument cannot be used: %s. Give one JSON object such as {"hank": "path/hank.json", "data": "path"}, `+
		"which may also have output, model, maxCost, params and rehearse", problem))
}
