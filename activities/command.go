package activities

import (
	"context"
	"errors"
	"strconv"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution/bundle"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/plan/protocol"
)

// Command runs a command step. An interrupted one starts again from the
// snapshot before it, unless it is to run only once.
func (a *Activities) Command(ctx context.Context, job protocol.StepRef) (protocol.Outcome, error) {
	return perform(ctx, a, job, func(ctx context.Context, t *task) (protocol.Outcome, error) {
		if err := t.beginWork(); err != nil {
			return protocol.Outcome{}, err
		}
		if t.codon.Once && t.bundle.Replay == nil {
			return t.runOnce(ctx)
		}
		if err := errors.Join(t.restoreIf(ctx, t.Restore || t.WasInterrupted, t.From), t.journalStart()); err != nil || t.bundle.Replay != nil {
			return protocol.Outcome{}, err
		}
		return protocol.Outcome{}, t.runStep(ctx)
	})
}

// journalStart opens an attempt that has no agent of ours.
func (t *task) journalStart() error {
	return errors.Join(t.openAttempt(), t.markStarting(), t.endWait(), t.Record.Once(t.key(event.Running),
		t.status(event.Running, event.Metadata{}),
		event.CodonStarted{CodonID: t.At.String(), CodonName: t.codon.Name, CodonDescription: t.codon.Description, StartTime: event.Now()}))
}

func (t *task) runStep(ctx context.Context) error {
	log, err := t.openLog("command")
	if err != nil {
		return err
	}
	defer log.Close()
	stdout, stderr := t.sample("stdout", len(t.codon.RigSetup)), t.sample("stderr", len(t.codon.RigSetup))
	defer stdout.Close()
	defer stderr.Close()
	m, err := t.runCommand(ctx, hank.Command{Run: t.codon.Run, TimeoutSeconds: t.codon.TimeoutSeconds}, t.WorkDir().Workspace(), log, stdout, stderr)
	if err != nil || m == nil {
		return err
	}
	failure := &event.Failure{Type: event.UnknownFailure, Retriable: true, Message: t.conceal("Its command " + m.what)}
	if m.kind == "timeout" {
		failure.Type = event.TimeoutFailure
	}
	return protocol.Outcome{Failure: failure}.Err()
}

// runOnce records an intent before the command, and a completion after. Between
// the two, only "recognize" or a person can say what happened.
func (t *task) runOnce(ctx context.Context) (protocol.Outcome, error) {
	effect, err := t.effect()
	if err != nil {
		return protocol.Outcome{}, err
	}
	// What an effect wrote may be the evidence that it happened, and so stays unless it is of a timeline that was left.
	state, note := t.Record.EffectState(effect), infof("%s is to run only once", t.At)
	began := t.Record.Has(t.key("effect")) || (state == record.Started && t.Record.Current().Start.Reason != "rollback")
	if err := errors.Join(t.restoreIf(ctx, (t.Restore || t.WasInterrupted) && !began, t.From), t.journalStart()); err != nil {
		return protocol.Outcome{}, err
	}
	switch state {
	case event.Completed:
		if began {
			return protocol.Outcome{}, nil
		}
		return protocol.Outcome{}, t.Record.Once(t.key("had effect"), infof("%s has had its effect already, and is not run again", t.At))
	case record.Started:
		const doubt = "it was started, and is not known to have finished"
		if err := t.Record.Once(t.key("effect"), note); err != nil {
			return protocol.Outcome{}, err
		} else if t.codon.Recognize == "" {
			return protocol.Outcome{Uncertain: doubt}, nil
		}
		m, err := t.test(ctx, "command", t.codon.Recognize)
		if err != nil {
			return protocol.Outcome{}, err
		} else if m == nil {
			return protocol.Outcome{}, errors.Join(t.setEffect(effect, event.Completed), t.Record.Emit(infof("%s is recognized as done", t.At)))
		} else if m.code != 1 {
			return protocol.Outcome{Uncertain: t.conceal(doubt + `. Its "recognize", which must exit with 0 or 1, ` + m.what)}, nil
		}
	}

	if err := errors.Join(t.restoreIf(ctx, began, t.From), ctx.Err()); err != nil {
		return protocol.Outcome{}, err
	}
	if err := t.Record.Once(t.key("effect"), note); err != nil {
		return protocol.Outcome{}, err
	}
	if err := t.setEffect(effect, record.Started); err != nil {
		return protocol.Outcome{}, err
	}
	if t.Meta.Pooled() { // a fork reads only the execution's own record
		if err := t.Remote.Await(ctx, func(whole *record.Record) bool { return whole.EffectState(effect) == record.Started }); err != nil {
			return protocol.Outcome{}, errors.Join(err, t.setEffect(effect, api.Absent))
		}
	}
	if err := t.runStep(ctx); err != nil {
		return protocol.Outcome{}, err
	}
	return protocol.Outcome{}, t.setEffect(effect, event.Completed)
}

// setEffect returns once no other worker could miss it.
func (t *task) setEffect(effect record.Effect, state string) error {
	effect.State = state
	if err := t.Record.AddEffect(effect); err != nil {
		return err
	}
	return t.clock.without(func() error { return t.SaveWork(t.lasting) })
}

// effect names the step's effect. In a forEach it goes by the item, since a
// list that is made again may have another order.
func (t *task) effect() (record.Effect, error) {
	e, inItem := record.Effect{Step: t.At.String()}, false
	var place []string
	for _, frame := range t.At {
		n := frame.Iteration
		if place = append(place, frame.ID); frame.Fork != "" {
			items, err := t.items(frame.Fork)
			if err != nil {
				return e, err
			}
			n, inItem = 0, true
			for _, earlier := range items[:frame.Iteration] {
				if earlier == items[frame.Iteration] {
					n++
				}
			}
			place = append(place, items[frame.Iteration])
		}
		place = append(place, strconv.Itoa(n))
	}
	if inItem {
		e.Items = bundle.Digest(place...)
	}
	return e, nil
}
