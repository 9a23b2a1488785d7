package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

const (
	maxToolResult = 2500
	// saveEvery is the most work that is repeated when a pool loses a worker.
	saveEvery = 10 * time.Second
)

// readOnlyTools cannot have changed a file.
var readOnlyTools = []string{"Read", "Grep", "Glob", "LS"}

// observer turns what an agent does into ledger entries, events and a transcript.
type observer struct {
	*session
	conversation *conversation
	// live ends when the activity is to stop.
	live    context.Context
	resumed bool
	log     *transcript
	files   *fileWatch
	replied bool
	saved   time.Time
}

func (o *observer) Started(pid int) error {
	ids := event.Agent{ClaudePid: pid, ClaudeSessionID: o.conversation.ID}
	if o.conversation.Continues {
		ids.PreviousSessionID = ids.ClaudeSessionID
	}
	err := o.Record.Once(o.key(event.Running),
		o.status(event.Running, event.Metadata{Agent: ids}),
		event.CodonStarted{
			CodonID: o.At.String(), CodonName: o.codon.Name, CodonDescription: o.codon.Description,
			SessionID: ids.ClaudeSessionID, PreviousSessionID: ids.PreviousSessionID, StartTime: event.Now(), PromptMetadata: o.prompt.Metadata,
		})
	if err == nil && o.resumed {
		err = o.Record.Emit(infof("Continuing the conversation of %s", o.At))
	}
	return errors.Join(err, o.log.start(o.codon.Resolved.ID, o.WorkDir().Workspace()))
}

// Called writes the ledger before anything else, and stops the agent if it
// cannot, or if a limit has been reached.
func (o *observer) Called(call agent.Call) error {
	spec := o.codon.Resolved
	id, cost := cmp.Or(call.Model, spec.ID), 0.0
	entry := record.Entry{ID: record.NewID(8), Account: o.account(), Model: spec.Provider + "/" + id, Tokens: call.Tokens}
	if price := spec.PriceOf(call.Model); price != nil {
		cost = price.Cost(call.Tokens)
		entry.Dollars = &cost
	}
	if err := o.Record.Charge(entry); err != nil {
		return err
	}
	attempt, _ := o.Record.Totals(o.account())
	err := errors.Join(o.log.usage(call.ID, id, call.Tokens), o.Record.Emit(
		event.TokenUsage{CodonID: o.At.String(), Tokens: call.Tokens, TotalCost: cost, ModelID: id},
		o.transition(event.CostsIncremented, event.Change{CostDelta: &cost, TokensDelta: &call.Tokens, CostUnknown: entry.Dollars == nil}),
		o.transition(event.MessageCountSet, event.Change{NewCount: attempt.Calls}),
	))
	if o.Meta.Pooled() {
		err = errors.Join(err, o.clock.without(func() error { return o.Remote.Charged(o.lasting, entry) }))
	}
	if err == nil && o.Meta.Pooled() && o.Branch != nil {
		if err = o.clock.without(func() error { return o.counted(o.live, o.in.Limits, entry) }); errors.Is(err, execution.ErrElsewhere) {
			err = nil // the session stops at its next tool result, which loses nothing
		}
	}
	if exceeded := o.in.Limits.Check(o.usage()); err == nil && exceeded != nil {
		return exceeded
	}
	return err
}

func (o *observer) Acted(action agent.Action) error {
	if o.replied = true; !o.conversation.Replied {
		o.conversation.Replied = true
		if err := o.conversation.keepFacts(); err != nil {
			return err
		}
	}
	if !json.Valid(action.ToolInput) {
		action.ToolInput = nil
	}
	e := event.AssistantAction{
		CodonID: o.At.String(), Action: action.Kind, ToolName: action.ToolName, ToolInput: action.ToolInput, ToolUseID: action.ToolUseID,
	}
	e.Content, e.Truncated = excerpt.Head(action.Text, event.MaxContent)
	return errors.Join(o.log.action(action), o.Record.Emit(e))
}

func (o *observer) ToolReturned(result agent.ToolResult) error {
	e := event.ToolResult{
		CodonID: o.At.String(), ToolUseID: result.ToolUseID, ToolName: result.ToolName,
		OriginalLength: len(result.Text), ExecutionTimeMs: result.Took.Milliseconds(), IsError: result.IsError,
	}
	if e.Result, e.Truncated = excerpt.Head(result.Text, maxToolResult); e.Truncated {
		e.Result += "..."
	}
	err := errors.Join(o.log.toolResult(result), o.Record.Emit(e))
	if err == nil && !slices.Contains(readOnlyTools, result.ToolName) {
		err = o.files.report(event.FileSource{Kind: "tool_use", ToolUseID: result.ToolUseID})
	}
	// The agent waits here with its transcript on disk, so this is where the
	// files and the conversation agree.
	switch {
	case err != nil:
		return err
	case o.draining():
		return execution.ErrElsewhere
	case time.Since(o.saved) >= saveEvery:
		o.saved = time.Now()
		return o.clock.without(func() error { return o.SaveWork(o.lasting) })
	}
	return nil
}

func (o *observer) Compacted() error {
	o.conversation.Full = true
	return errors.Join(o.conversation.keepFacts(), o.log.write(logLine{Type: "system", Subtype: "compact_boundary"}),
		o.Record.Emit(infof("%s: the conversation was full, and has been compacted", o.At)))
}

func (o *observer) Noted(message string) error {
	return o.Record.Emit(infof("%s: %s", o.At, o.conceal(message)))
}
