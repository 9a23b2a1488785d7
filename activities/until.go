package activities

import (
	"context"
	"strconv"
	"strings"

	"github.com/hankloom/hankloom/internal/execution/step"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// Until runs a commandSucceeds loop's command, after the last step of an iteration.
func (a *Activities) Until(ctx context.Context, ref protocol.StepRef) (protocol.Outcome, error) {
	return withStep(ctx, a, ref, func(ctx context.Context, t *step.Task) (protocol.Outcome, error) {
		if err := t.BeginClean(ctx); err != nil {
			return protocol.Outcome{}, err
		}
		over, err := loopIsOver(ctx, t)
		if err != nil {
			return protocol.Outcome{}, err
		}
		if !over {
			notYet := step.Infof("The command of the loop %s does not succeed yet", ref.At.Container())
			if err := t.Once("until "+ref.From.Snapshot, notYet); err != nil {
				return protocol.Outcome{}, err
			}
		}
		files, err := t.Snapshot(ctx, "loop tested")
		return protocol.Outcome{Passed: over, Files: files}, err
	})
}

func loopIsOver(ctx context.Context, t *step.Task) (bool, error) {
	at := t.Ref.At.Container()
	loop := t.Bundle.Hank.Step(at.Codon())
	if t.Replaying() {
		next := strings.TrimPrefix(at.String(), loop.ID) + "#" + strconv.Itoa(t.Ref.At.Iteration()+1)
		return !wasRecorded(t.Bundle, loop, next), nil
	}
	t.Step = loop // the command is the loop's, and takes nothing from the last step's env
	failure, err := t.Check(ctx, "until", loop.TerminateOn.Run)
	if err != nil {
		return false, err
	}
	return failure == nil, nil
}
