package workflows

import (
	"slices"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// orders is the one channel that signals arrive on, each as an order.
const orders = "hankloom-orders"

var answerVerbs = []string{api.Approve, api.Reject, api.Release, api.Resolve, event.Close}

// order is a signal, with its argument if it has one.
type order struct {
	Name   string     `json:"name"`
	Answer api.Answer `json:"answer,omitzero"`
	News   news       `json:"news,omitzero"`
}

// Interceptor keeps a workflow's signals in order, which separate channels do
// not. Every worker and replayer of Hank needs it.
type Interceptor struct {
	interceptor.WorkerInterceptorBase
}

// InterceptWorkflow implements interceptor.WorkerInterceptor.
func (*Interceptor) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &ordering{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type ordering struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (o *ordering) HandleSignal(ctx workflow.Context, in *interceptor.HandleSignalInput) error {
	codec, next := converter.GetDefaultDataConverter(), order{Name: in.SignalName}
	switch {
	case slices.Contains(answerVerbs, in.SignalName):
		// An argument that is neither an answer nor an id names no step, and is dropped later.
		if codec.FromPayloads(in.Arg, &next.Answer) != nil {
			_ = codec.FromPayloads(in.Arg, &next.Answer.ID)
		}
		next.Answer.Verb = in.SignalName
	case in.SignalName == branchNews:
		_ = codec.FromPayloads(in.Arg, &next.News)
	case !slices.Contains([]string{api.Pause, api.Resume, api.Skip, protocol.Stepwise, protocol.Autostart, protocol.Amended}, in.SignalName):
		return o.Next.HandleSignal(ctx, in)
	}
	arg, err := codec.ToPayloads(next)
	if err != nil {
		return err
	}
	return o.Next.HandleSignal(ctx, &interceptor.HandleSignalInput{SignalName: orders, Arg: arg})
}
