package workflows

import (
	"slices"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"
)

// orders is the one channel that Pause, Resume and Skip arrive on, as their names.
const orders = "hankloom-orders"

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
	if slices.Contains([]string{Pause, Resume, Skip}, in.SignalName) {
		name, err := converter.GetDefaultDataConverter().ToPayloads(in.SignalName)
		if err != nil {
			return err
		}
		in = &interceptor.HandleSignalInput{SignalName: orders, Arg: name}
	}
	return o.Next.HandleSignal(ctx, in)
}
