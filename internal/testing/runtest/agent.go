package runtest

import (
	"context"
	"os"
	"path/filepath"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank/model/usage"
)

// Agent is a harness that plays a script. It runs one launch at a time.
type Agent struct {
	// Script has the moves of each launch in turn. Launches beyond it say "Done.".
	Script [][]Move
	// Requests are what it has been asked.
	Requests []agent.Request
}

// Move is one thing that an agent does. An error ends its launch, as the harness's.
type Move func(ctx context.Context, req agent.Request, obs agent.Observer) error

// Next adds a launch to the script.
func (a *Agent) Next(moves ...Move) { a.Script = append(a.Script, moves) }

// Harness finds the agent under any name.
func (a *Agent) Harness(string) (agent.Harness, error) { return a, nil }

// Run implements agent.Harness.
func (a *Agent) Run(ctx context.Context, req agent.Request, obs agent.Observer) error {
	a.Requests = append(a.Requests, req)
	moves := []Move{Say("Done.")}
	if len(a.Script) > 0 {
		moves = a.Script[0]
		a.Script = a.Script[1:]
	}
	if err := obs.Started(1); err != nil {
		return err
	}
	for _, move := range moves {
		if err := move(ctx, req, obs); err != nil {
			return err
		}
	}
	return nil
}

// Say replies with a message, which it also keeps as the conversation's file "said".
func Say(text string) Move {
	return func(_ context.Context, req agent.Request, obs agent.Observer) error {
		if err := os.WriteFile(filepath.Join(req.Dir, "said"), []byte(text), 0o644); err != nil {
			return err
		}
		return obs.Acted(agent.Action{Kind: agent.Message, Text: text})
	}
}

// Spend makes a model call that costs so many dollars.
func Spend(dollars int64) Move {
	return func(_ context.Context, _ agent.Request, obs agent.Observer) error {
		return obs.Called(agent.Call{ID: "call", Tokens: usage.Tokens{Input: dollars * 1e6}})
	}
}

// Write writes a file of the workspace with a tool.
func Write(name, text string) Move {
	return func(_ context.Context, req agent.Request, obs agent.Observer) error {
		if err := obs.Acted(agent.Action{Kind: agent.ToolUse, ToolName: "Write", ToolUseID: name}); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(req.Workspace, name), []byte(text), 0o644); err != nil {
			return err
		}
		return obs.ToolReturned(agent.ToolResult{ToolName: "Write", ToolUseID: name, Text: "written"})
	}
}

// Hang does nothing until the agent is stopped.
func Hang(ctx context.Context, _ agent.Request, _ agent.Observer) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

// End ends the launch with an error, such as an *event.Failure.
func End(err error) Move {
	return func(context.Context, agent.Request, agent.Observer) error { return err }
}

// Do runs the test's own code in the middle of a launch.
func Do(f func()) Move {
	return func(context.Context, agent.Request, agent.Observer) error {
		f()
		return nil
	}
}
