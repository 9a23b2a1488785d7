package hank

import (
	"regexp"
	"strconv"
)

var iterationID = regexp.MustCompile(`(?s)^(.+)#(0|[1-9][0-9]*)$`)

func (l *loader) checkIDs() {
	first := map[string]placed{}
	for s := range l.hank.all() {
		if other, taken := first[s.ID]; taken {
			l.errorf(s.at+"/id", "the %s on line %d has this id too; give each codon and loop its own", other.Type, l.line(other.at+"/id"))
		} else if s.ID != "" {
			first[s.ID] = s
		}
	}
	for s := range l.hank.all() {
		match := iterationID.FindStringSubmatch(s.ID)
		if s.loop != nil || match == nil || first[match[1]].loop == nil {
			continue
		}
		loop := first[match[1]].loop
		n, err := strconv.Atoi(match[2])
		if err == nil && (loop.TerminateOn.Type == ContextExceeded || n < loop.TerminateOn.Limit) {
			l.errorf(s.at+"/id", "codon %q gets this id in iteration %d of loop %q; choose another", match[1], n, loop.ID)
		}
	}
}

func (l *loader) line(at string) int { return l.main.Errorf(at, "").Line }

func (l *loader) checkNames() {
	first := map[string]string{}
	for s := range l.hank.all() {
		if s.Type != TypeCodon || s.Name == "" {
			continue
		}
		if id, taken := first[s.Name]; taken {
			l.warnf(s.at+"/name", "codon %q has this name too; rename one, to tell them apart in logs", id)
		} else {
			first[s.Name] = s.ID
		}
	}
}

func (l *loader) checkFailurePolicy(s placed) {
	if l.refused(s.at + "/onFailure") {
		return
	}
	if s.OnFailure != Retry && l.main.Kept(s.at+"/retryConfig") {
		l.errorf(s.at+"/retryConfig", `retryConfig needs "onFailure": "retry"; add that, or remove this`)
	}
	if s.loop != nil && s.OnFailure == Abort {
		l.warnf(s.at+"/onFailure", `one failure in any iteration ends the run; consider "onFailure": "retry" or "ignore"`)
	}
}

// checkContinuity checks each codon against the conversation that it would continue.
func (l *loader) checkContinuity() {
	var previous placed
	for s := range l.hank.all() {
		if s.Type == TypeLoop {
			continue
		}
		at := s.at + "/continuationMode"
		switch {
		case s.ContinuationMode == Fresh && s.loop != nil && s.loop.TerminateOn.Type == ContextExceeded:
			l.errorf(at, `a fresh conversation never fills up, so loop %q would not end; use "continue-previous"`, s.loop.ID)
		case s.ContinuationMode != ContinuePrevious:
		case s.at == "/hank/0":
			l.warnf(at, `the first codon has no conversation to continue, and will fail; use "fresh"`)
		case previous.Step == nil || previous.Type == "":
		case s.loop == nil:
			l.checkSameModel(s, previous)
			l.checkHandover(at, previous)
		case s.loop == previous.loop:
			l.checkSameModel(s, previous)
		}
		previous = s
	}
}

func (l *loader) checkSameModel(s, previous placed) {
	if now, before := s.Resolved.ID, previous.Resolved.ID; now != before && now != "" && before != "" {
		l.errorf(s.at+"/model", `%s cannot continue the conversation that codon %q has with %s; use the same model, or "fresh"`,
			now, previous.ID, before)
	}
}

// checkHandover looks at what a top-level codon continues from.
func (l *loader) checkHandover(at string, previous placed) {
	switch {
	case previous.loop != nil && previous.loop.TerminateOn.Type == ContextExceeded:
		l.errorf(at, `loop %q ends with a full context, which cannot be continued; use "fresh"`, previous.loop.ID)
	case previous.ExhaustWithPrompt != "":
		l.errorf(at, `codon %q fills its context with exhaustWithPrompt, so it cannot be continued; use "fresh"`, previous.ID)
	}
	if len(previous.CheckpointedFiles) == 0 {
		l.warnf(at, "this continues codon %q, which has no checkpointedFiles; add them there to record the work that this builds on", previous.ID)
	}
	if previous.loop == nil && previous.OnFailure == Ignore {
		l.warnf(at, `codon %q ignores failures, so there may be no conversation to continue; use "fresh", or change its onFailure`, previous.ID)
	}
}
