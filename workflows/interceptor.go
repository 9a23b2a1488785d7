package workflows

import (
	"slices"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// signalChannel is the one channel that the workflow reads its signals from.
const signalChannel = "hankloom-orders"

// plainSignals are those that take no argument.
var plainSignals = []string{api.Pause, api.Resume, api.Skip, protocol.Stepwise, protocol.Autostart, protocol.Amended}

// signal is any signal, with its argument if it has one.
type signal struct {
	Name   string       `json:"name"`
	Answer api.Answer   `json:"answer,omitzero"`
	Branch branchStatus `json:"news,omitzero"`
}

// Interceptor keeps a workflow's signals in order. Temporal gives each name a
// channel of its own, which would lose whether a pause came before a resume or
// after it. Every worker and replayer of Hank needs it.
type Interceptor struct {
	interceptor.WorkerInterceptorBase
}

// InterceptWorkflow implements interceptor.WorkerInterceptor.
func (*Interceptor) InterceptWorkflow(
	_ workflow.Context, next interceptor.WorkflowInboundInterceptor,
) interceptor.WorkflowInboundInterceptor {
	merger := &signalMerger{}
	merger.Next = next
	return merger
}

// signalMerger sends every signal that the workflow knows to signalChannel.
type signalMerger struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (m *signalMerger) HandleSignal(ctx workflow.Context, in *interceptor.HandleSignalInput) error {
	decoded, known := decodeSignal(in)
	if !known {
		return m.Next.HandleSignal(ctx, in)
	}
	arg, err := converter.GetDefaultDataConverter().ToPayloads(decoded)
	if err != nil {
		return err
	}
	return m.Next.HandleSignal(ctx, &interceptor.HandleSignalInput{SignalName: signalChannel, Arg: arg})
}

// decodeSignal leaves an argument that it cannot read empty. Such a signal names
// no step or branch, and the workflow drops it.
func decodeSignal(in *interceptor.HandleSignalInput) (decoded signal, known bool) {
	codec := converter.GetDefaultDataConverter()
	decoded.Name = in.SignalName
	switch {
	case slices.Contains(answerVerbs, in.SignalName):
		if err := codec.FromPayloads(in.Arg, &decoded.Answer); err != nil {
			_ = codec.FromPayloads(in.Arg, &decoded.Answer.ID) // a step's id alone will do
		}
		decoded.Answer.Verb = in.SignalName
		return decoded, true
	case in.SignalName == branchStatusSignal:
		_ = codec.FromPayloads(in.Arg, &decoded.Branch)
		return decoded, true
	default:
		return decoded, slices.Contains(plainSignals, in.SignalName)
	}
}
