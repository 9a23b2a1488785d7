package agenttest

import (
	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/hank/model/usage"
)

// Recorder is an agent.Observer that keeps what it hears.
type Recorder struct {
	// On, if set, gives the answer to each method, which it is told by name.
	On func(method string) error

	Methods []string
	PID     int
	Calls   []agent.Call
	Actions []agent.Action
	Results []agent.ToolResult
	Notes   []string
}

func (r *Recorder) heard(method string) error {
	r.Methods = append(r.Methods, method)
	if r.On == nil {
		return nil
	}
	return r.On(method)
}

// Started implements agent.Observer.
func (r *Recorder) Started(pid int) error {
	r.PID = pid
	return r.heard("Started")
}

// Called implements agent.Observer.
func (r *Recorder) Called(c agent.Call) error {
	r.Calls = append(r.Calls, c)
	return r.heard("Called")
}

// Acted implements agent.Observer.
func (r *Recorder) Acted(a agent.Action) error {
	r.Actions = append(r.Actions, a)
	return r.heard("Acted")
}

// ToolReturned implements agent.Observer.
func (r *Recorder) ToolReturned(result agent.ToolResult) error {
	r.Results = append(r.Results, result)
	return r.heard("ToolReturned")
}

// Compacted implements agent.Observer.
func (r *Recorder) Compacted() error { return r.heard("Compacted") }

// Noted implements agent.Observer.
func (r *Recorder) Noted(message string) error {
	r.Notes = append(r.Notes, message)
	return r.heard("Noted")
}

// Usage lists the tokens of each call.
func (r *Recorder) Usage() (usage []usage.Tokens) {
	for _, c := range r.Calls {
		usage = append(usage, c.Tokens)
	}
	return usage
}
