package activities

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// testCommand is a command that decides something, and has a rig command's default time.
func testCommand(line string) hank.Command { return hank.Command{Run: line, TimeoutSeconds: 7200} }

// test runs a command that decides something. No mishap means that it exited with 0.
func (t *task) test(ctx context.Context, logKind, line string) (*mishap, error) {
	log, err := t.openLog(logKind)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	return t.runCommand(ctx, testCommand(line), t.WorkDir().Workspace(), log, io.Discard, io.Discard)
}

// When decides whether a step runs.
func (a *Activities) When(ctx context.Context, in protocol.StepInput) (protocol.Outcome, error) {
	return perform(ctx, a, in.StepRef, func(ctx context.Context, t *task) (o protocol.Outcome, err error) {
		if err := t.beginAt(ctx); err != nil {
			return o, err
		}
		if t.bundle.Replay != nil {
			o.Passed = t.codon.Type == steptype.Command || t.recorded(t.codon, strings.TrimPrefix(t.At.String(), t.codon.ID))
		} else if m, err := t.test(ctx, "when", t.codon.When); err != nil {
			return o, err
		} else if o.Passed = m == nil; m != nil && m.code != 1 {
			return o, protocol.Outcome{Failure: &event.Failure{Type: event.UnknownFailure, Retriable: true, Message: t.conceal(`Its "when", which must exit with 0 or 1, ` + m.what)}}.Err()
		}
		if o.Passed {
			o.Files, err = t.advanceFromHere(ctx, "when", in.Next)
		}
		return o, err
	})
}

// Until runs a commandSucceeds loop's command, after the last step of an iteration.
func (a *Activities) Until(ctx context.Context, job protocol.StepRef) (protocol.Outcome, error) {
	return perform(ctx, a, job, func(ctx context.Context, t *task) (o protocol.Outcome, err error) {
		if err := t.beginAt(ctx); err != nil {
			return o, err
		}
		at := t.At.Container()
		loop := t.bundle.Hank.Step(at.Codon())
		if t.bundle.Replay != nil {
			o.Passed = !t.recorded(loop, strings.TrimPrefix(at.String(), loop.ID)+"#"+strconv.Itoa(t.At.Iteration()+1))
		} else {
			// The command is the loop's, and takes nothing from the last step's env.
			t.codon = loop
			m, err := t.test(ctx, "until", loop.TerminateOn.Run)
			if err != nil {
				return o, err
			}
			o.Passed = m == nil
		}
		if !o.Passed {
			err = t.Record.Once(t.key(fmt.Sprint("until ", t.From.Snapshot)), infof("The command of the loop %s does not succeed yet", at))
		}
		if err == nil {
			o.Files, err = t.snapshot(ctx, "loop tested")
		}
		return o, err
	})
}

// recorded reports whether the execution that is being replayed ran a codon in
// a step, with run-time ids that go on from a suffix.
func (t *task) recorded(step *hank.Step, suffix string) bool {
	if step.IsContainer() {
		return slices.ContainsFunc(step.Codons, func(child hank.Step) bool { return t.recorded(&child, suffix) })
	}
	for id := range t.bundle.Replay.Codons {
		if strings.HasPrefix(id+"#", step.ID+suffix+"#") {
			return true
		}
	}
	return false
}
