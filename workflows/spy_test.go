package workflows_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// call is an activity as the workflow scheduled it.
type call struct {
	name    string
	input   any
	options workflow.ActivityOptions
	// time is since the start, and details is what the Temporal UI showed then.
	time    time.Duration
	details string
}

// branch is empty for the execution's own workflow.
func (c call) branch() string { return refOf(c.input).Branch.Name() }

// String is the activity's name in Temporal, its step, and a word on what it does there.
func (c call) String() string {
	words := []string{c.name, refOf(c.input).At.String()}
	switch in := c.input.(type) {
	case protocol.SealInput:
		words = append(words, in.Type)
	case protocol.AskInput:
		words = append(words, in.Question.Kind)
	case protocol.AnswerInput:
		words = append(words, in.Answer.Verb)
	case protocol.IterationInput:
		words = append(words, in.Final)
	case protocol.SetPausedInput:
		words = append(words, strconv.FormatBool(in.Paused))
	case protocol.WatchBranchesInput:
		if in.Rest {
			words = append(words, "rest")
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// refOf is as much of a StepRef as an activity's input has.
func refOf(input any) protocol.StepRef {
	data, err := json.Marshal(input)
	if err != nil {
		panic(err)
	}
	var ref protocol.StepRef
	if err := json.Unmarshal(data, &ref); err != nil {
		panic(err)
	}
	return ref
}

// columnUpdate is an update of the search attributes.
type columnUpdate struct {
	time   time.Duration
	status api.Status
}

// spy writes what the workflow asks of Temporal in the rig.
type spy struct {
	interceptor.WorkerInterceptorBase
	rig *rig
}

func (s *spy) InterceptWorkflow(
	_ workflow.Context, next interceptor.WorkflowInboundInterceptor,
) interceptor.WorkflowInboundInterceptor {
	inbound := &spyInbound{rig: s.rig}
	inbound.Next = next
	return inbound
}

type spyInbound struct {
	interceptor.WorkflowInboundInterceptorBase
	rig *rig
}

func (s *spyInbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	outbound := &spyOutbound{rig: s.rig}
	outbound.Next = next
	return s.Next.Init(outbound)
}

type spyOutbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	rig *rig
}

func (s *spyOutbound) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	s.rig.calls = append(s.rig.calls, call{
		name:    name,
		input:   args[0],
		options: workflow.GetActivityOptions(ctx),
		time:    workflow.Now(ctx).Sub(start),
		details: workflow.GetCurrentDetails(ctx),
	})
	return s.Next.ExecuteActivity(ctx, name, args...)
}

func (s *spyOutbound) UpsertTypedSearchAttributes(ctx workflow.Context, updates ...temporal.SearchAttributeUpdate) error {
	attributes := temporal.NewSearchAttributes(updates...)
	var status api.Status
	status.Hank, _ = attributes.GetKeyword(temporal.NewSearchAttributeKeyKeyword(api.HankAttribute))
	status.Step, _ = attributes.GetKeyword(temporal.NewSearchAttributeKeyKeyword(api.StepAttribute))
	status.State, _ = attributes.GetKeyword(temporal.NewSearchAttributeKeyKeyword(api.StateAttribute))
	status.CostUSD, _ = attributes.GetFloat64(temporal.NewSearchAttributeKeyFloat64(api.CostAttribute))
	s.rig.columns = append(s.rig.columns, columnUpdate{time: workflow.Now(ctx).Sub(start), status: status})
	return s.Next.UpsertTypedSearchAttributes(ctx, updates...)
}
