package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

const (
	maxMarks   = 5000
	maxMessage = 3 << 10
)

// Kinds of mark.
const (
	crashMark    = "crash"
	rollbackMark = "rollback"
	resumeMark   = "resume"
	waitMark     = "wait"
	errorMark    = "error"
	warningMark  = "warning"
	skipMark     = "skip"
)

// mark is something that happened to the run, beside its steps' own work.
type mark struct {
	Kind string `json:"kind"`
	Time int64  `json:"time"`
	Step string `json:"step,omitempty"`
	Text string `json:"text"`
	// Attempt is the place of the attempt that it concerns, or -1.
	Attempt int `json:"attempt"`

	// Of a wait, which has no End while it is open.
	End    int64  `json:"end,omitempty"`
	Answer string `json:"answer,omitempty"`
	Branch string `json:"branch,omitempty"`
	Lane   int    `json:"lane,omitempty"`
}

func (j *journal) mark(kind, step, text string) *mark {
	m := &mark{
		Kind: kind, Time: j.now, Step: j.mask(step), Text: excerpt.Ends(j.mask(text), maxMessage),
		Attempt: -1, Branch: j.lane.label, Lane: j.lane.number,
	}
	if a := j.newest(step); a != nil {
		m.Attempt = a.place
	} else if a := j.lane.newest; a != nil && a.End == 0 && step == "" {
		m.Attempt, m.Step = a.place, a.ID
	}
	// Routine marks get half the room, so that they cannot crowd out a crash.
	if n := len(j.index.Marks); n >= maxMarks || (n >= maxMarks/2 && (kind == skipMark || kind == warningMark)) {
		j.index.MoreMarks++
	} else {
		j.index.Marks = append(j.index.Marks, m)
	}
	return m
}

func (j *journal) runStarted(start event.StartingConditions) {
	from := "the start"
	if after := start.Source.AfterCodon; after != nil {
		from = "the end of " + *after
	} else if start.Source.CheckpointSha != "" {
		from = fmt.Sprintf("the checkpoint %.10s", start.Source.CheckpointSha)
	}
	if start.Reason == "rollback" {
		j.mark(rollbackMark, "", fmt.Sprintf("Rolled back: run %d goes on from %s", j.index.Runs, from))
	} else if j.index.Runs > 1 {
		j.mark(resumeMark, "", fmt.Sprintf("Run %d goes on from %s", j.index.Runs, from))
	}
}

func (j *journal) incidents(e event.Event) {
	if info, ok := event.As[event.Info](e); ok {
		j.info(info.Message)
	} else if failure, ok := event.As[event.Error](e); ok {
		kind := errorMark
		if failure.Severity == event.Warning {
			kind = warningMark
		}
		j.mark(kind, failure.Codon, failure.Message)
		j.note(j.newest(failure.Codon), item{Tab: eventsTab, Kind: "text", Title: kind, Text: failure.Message, Bad: kind == errorMark})
	} else if skipped, ok := event.As[event.StepSkipped](e); ok {
		j.mark(skipMark, skipped.StepID, `Its "when" was false`)
	} else if ended, ok := event.As[event.BranchCompleted](e); ok && !ended.Success {
		j.mark(errorMark, ended.StepID, fmt.Sprintf("Branch %d failed: %s", ended.Index+1, ended.Failure))
	} else if q, ok := event.As[event.Question](e); ok && j.waits[q.StepID] == nil {
		j.waits[q.StepID] = j.mark(waitMark, q.StepID, q.Kind+": "+q.Message)
		j.note(j.newest(q.StepID), item{Tab: eventsTab, Kind: "text", Title: "waits (" + q.Kind + ")", Text: q.Message})
	} else if answer, ok := event.As[event.Answered](e); ok {
		j.answered(answer)
	} else if extended, ok := event.As[event.CodonExtended](e); ok {
		j.note(j.newest(extended.CodonID), item{Tab: eventsTab, Kind: "text", Title: fmt.Sprint("extension ", extended.ExtensionNumber), Text: extended.ExhaustWithPrompt})
	}
}

// info picks out the take-overs, which go on in the same run and have no event of their own.
func (j *journal) info(message string) {
	worker, placed := strings.CutPrefix(message, "Running on the worker ")
	switch {
	case strings.HasPrefix(message, "Resuming after a crash"):
		j.mark(crashMark, "", message)
	case strings.HasPrefix(message, "Resuming where"):
		j.mark(resumeMark, "", message)
	case placed && j.lane.number == 0:
		if j.worker != "" && j.worker != worker {
			j.mark(resumeMark, "", fmt.Sprintf("Moved from the worker %s to %s", j.worker, worker))
		}
		j.worker = worker
	}
	j.note(j.lane.newest, item{Tab: eventsTab, Kind: "text", Text: message})
}

func (j *journal) answered(a event.Answered) {
	text := strings.TrimSpace(a.Verb + " " + a.Outcome)
	if a.Note != "" {
		text += ": " + a.Note
	}
	j.note(j.newest(a.StepID), item{Tab: eventsTab, Kind: "text", Title: "answer", Text: text})
	if a.Refused != "" {
		j.mark(warningMark, a.StepID, fmt.Sprintf("The answer %q was refused: %s", a.Verb, a.Refused))
	} else if wait := j.waits[a.StepID]; wait != nil {
		wait.End, wait.Answer = j.now, excerpt.Ends(j.mask(cmp.Or(text, "answered")), maxMessage)
		delete(j.waits, a.StepID)
	}
}
