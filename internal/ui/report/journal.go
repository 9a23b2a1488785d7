package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

const (
	// maxNotes bounds the bytes of each of an attempt's events and its sentinels' output.
	maxNotes = 256 << 10
	// Once the page has allNotes of them, the bound is fewNotes.
	allNotes, fewNotes = 32 << 20, 4 << 10
)

// attempt is one try at a step.
type attempt struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitempty"`
	Type   string `json:"type,omitempty"`
	Run    int    `json:"run"` // from 1
	Number int    `json:"number"`
	// Branch is the label of its branch, and Lane tells branches apart.
	Branch string `json:"branch,omitempty"`
	Lane   int    `json:"lane,omitempty"`

	Start int64 `json:"start"`
	End   int64 `json:"end,omitempty"`
	// Forked is when a container's branches started. Its own Start is their merge.
	Forked int64 `json:"forked,omitempty"`
	// Busy is when it was last charged for, which for one with a gate is after its End.
	Busy       int64  `json:"busy,omitempty"`
	Status     string `json:"status"`
	Why        string `json:"why,omitempty"`
	LeftBehind bool   `json:"leftBehind,omitempty"`

	Model string       `json:"model,omitempty"`
	Used  record.Total `json:"used"`
	// Chunks are those that hold its items.
	Chunks []int `json:"chunks,omitempty"`

	place     int
	run, step string
	seals     []string
	noted     map[string]int // bytes, by tab
}

// lane is the main line of a run, or one branch.
type lane struct {
	number int
	label  string
	newest *attempt
}

// journal is the state of one pass over the events.
type journal struct {
	*builder
	run   string
	lanes map[string]*lane
	// waits are the open ones, by step.
	waits  map[string]*mark
	forked map[stepOfRun]int64
	worker string
	noted  int // bytes
	// Of the event in hand.
	now  int64
	lane *lane
}

func (b *builder) readJournal(ctx context.Context) error {
	j := &journal{builder: b, lanes: map[string]*lane{"": {}}, waits: map[string]*mark{}, forked: map[stepOfRun]int64{}}
	return record.NewTail(b.Dir.State()).Next(func(e event.Event) {
		if ctx.Err() != nil {
			return
		}
		j.now = e.Timestamp.UnixMilli()
		b.index.Start, b.index.End = cmp.Or(b.index.Start, j.now), max(b.index.End, j.now)
		if j.lanes[e.Branch] == nil {
			j.lanes[e.Branch] = &lane{number: len(j.lanes), label: j.mask(e.Branch)}
		}
		j.lane = j.lanes[e.Branch]
		if t, ok := event.As[event.StateTransition](e); ok {
			j.transition(t.Transition)
		} else if fork, ok := event.As[event.BranchesStarted](e); ok {
			j.forked[stepOfRun{j.run, fork.StepID}] = j.now
		} else if started, ok := event.As[event.BranchStarted](e); ok {
			j.lane.label = excerpt.Line(j.mask(fmt.Sprintf("%s › %s", started.StepID, cmp.Or(started.Item, fmt.Sprint("branch ", started.Index+1)))), 200)
		} else {
			j.sentinels(e)
			j.incidents(e)
		}
	})
}

// newest returns the present run's last attempt at a step, or nil.
func (j *journal) newest(step string) *attempt {
	if tries := j.tries[stepOfRun{j.run, step}]; len(tries) > 0 {
		return tries[len(tries)-1]
	}
	return nil
}

func (j *journal) transition(t event.Transition) {
	c := t.Data
	a := j.newest(c.CodonID)
	switch {
	case t.Type == event.RunStarted:
		j.endRun(stopped)
		j.run = c.RunID
		j.index.Runs++
		j.runStarted(c.StartingConditions)
	case t.Type == event.RunCrashed:
		j.mark(crashMark, "", "The run was lost, and a new one goes on from its last seal")
		j.endRun(event.Crashed)
	case t.Type == event.RunFailed || t.Type == event.RunCompleted:
		j.endRun(stopped)
	case t.Type == event.CodonOpened:
		j.open(c.CodonID)
	case a == nil:
	case t.Type == event.CheckpointCreated:
		a.seals = append(a.seals, c.SHA)
	case c.Metadata.Ending != nil:
		j.end(a, c.To, c.Metadata.Ending)
	}
}

// stopped is the status of an attempt that its run's end cut short.
const stopped = "stopped"

func (j *journal) open(step string) {
	key := stepOfRun{j.run, step}
	a := &attempt{
		ID: j.mask(step), Run: j.index.Runs, Number: len(j.tries[key]) + 1, Branch: j.lane.label, Lane: j.lane.number,
		Start: j.now, Status: event.Running, place: len(j.index.Attempts), run: j.run, step: step,
	}
	a.Forked = j.forked[key]
	delete(j.forked, key)
	if id, _, _ := strings.Cut(step, "#"); j.Hank != nil {
		if s := j.Hank.Step(id); s != nil {
			a.Name, a.Type = excerpt.Line(j.mask(s.Name), 200), s.Type
		}
	}
	j.index.Attempts, j.tries[key], j.lane.newest = append(j.index.Attempts, a), append(j.tries[key], a), a
}

func (j *journal) end(a *attempt, status string, e *event.Ending) {
	a.End, a.Status = j.now, status
	if e.BudgetExceeded != nil {
		if a.Why = e.BudgetExceeded.Error(); status == event.Completed {
			a.Status = record.Exceeded
		}
	}
	if e.FailureReason != nil {
		a.Why = excerpt.Ends(j.mask(e.FailureReason.Message), maxMessage)
	}
	if e.FailureIgnored {
		a.Why += "\nThe hank ignores this failure."
	}
}

// endRun closes what the present run leaves open.
func (j *journal) endRun(status string) {
	for i := len(j.index.Attempts) - 1; i >= 0 && j.index.Attempts[i].run == j.run; i-- {
		if a := j.index.Attempts[i]; a.End == 0 {
			a.End, a.Status = j.now, status
		}
	}
	for _, wait := range j.waits {
		wait.End = j.now
	}
	clear(j.waits)
	for _, l := range j.lanes {
		l.newest = nil
	}
}

// note adds an event's text to an attempt, if there is one.
func (j *journal) note(a *attempt, it item) {
	if a == nil || a.noted[it.Tab] > maxNotes {
		return
	} else if a.noted == nil {
		a.noted = map[string]int{}
	}
	it.Time = j.now
	room := maxNotes
	if j.noted > allNotes {
		room = fewNotes
	}
	it = j.fit(it, min(room, maxText))
	j.add(a, it)
	j.noted += it.size()
	if a.noted[it.Tab] += it.size(); a.noted[it.Tab] > room {
		a.noted[it.Tab] += maxNotes // it takes no more
		j.add(a, item{Tab: it.Tab, Kind: "cut", Cut: `Any later ones are left out; "hankloom logs --json" has them`})
	}
}

func (j *journal) sentinels(e event.Event) {
	if out, ok := event.As[event.SentinelOutput](e); ok {
		it := item{Tab: sentinelsTab, Kind: "text", Title: out.SentinelID, Text: plain(out.Content)}
		if out.Truncated {
			it.Text, it.Cut = j.maskHead(it.Text), "The journal keeps only the start of this"
		}
		j.note(j.newest(out.CodonID), it)
	} else if failure, ok := event.As[event.SentinelError](e); ok {
		j.note(j.newest(failure.CodonID), item{Tab: sentinelsTab, Kind: "text", Title: failure.SentinelID, Text: failure.Message, Bad: true})
	}
}

// plain is a JSON string's own text, and any other value as it is written.
func plain(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}
