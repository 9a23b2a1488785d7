package claude

import (
	"slices"
	"syscall"
	"time"
)

const (
	// gatePatience bounds the wait for a transcript that is not being written.
	gatePatience = 3 * time.Second
	gatePoll     = 5 * time.Millisecond
)

// A gate is a hook that the program waits on. It opens once the observer has
// accepted the calls before it and the tools' results are saved, so a budget
// stops the next call and a kill loses one call at most.
type gate struct {
	id       string
	request  request
	deadline time.Time
}

func (s *session) onRequest(l line) {
	if l.Request.Subtype != hookCallback {
		s.input.send(declineLine(l.RequestID))
		return
	}
	s.gates = append(s.gates, gate{id: l.RequestID, request: l.Request, deadline: time.Now().Add(gatePatience)})
}

func (s *session) openGates() { s.gates = slices.DeleteFunc(s.gates, s.tryGate) }

func (s *session) tryGate(g gate) (done bool) {
	speaker := g.request.Input.AgentID
	// A tool can start while its call is still streaming, and beside subagents.
	turnOver := g.request.Hook != beforeTool
	whose := only(speaker)
	if turnOver && speaker == "" {
		whose = everyone
	}
	late := time.Now().After(g.deadline)
	allReported := s.reportSaved(whose, late && turnOver)
	ready := allReported && s.resultsSaved(g.request)
	if !ready && !late {
		return false
	}
	s.releaseResult()
	// The boundary comes too late for the observer to stop the next call.
	if g.request.Hook == afterCompaction && speaker == "" {
		s.compactionTold = true
		s.compacted()
	}
	if s.running() {
		s.input.send(proceedLine(g.id))
		s.resetIdle(0)
	}
	return true
}

func (s *session) resultsSaved(r request) bool {
	if len(r.Input.ToolCalls) == 0 {
		return true
	}
	s.saved.catchUp(r.Input.AgentID)
	for _, call := range r.Input.ToolCalls {
		if !s.saved.results[call.ID] {
			return false
		}
	}
	return true
}

// reportSaved reports the open calls whose final usage is in the transcript, the
// only place that has a subagent's. With force it reports the rest as they stand.
func (s *session) reportSaved(whose func(speaker string) bool, force bool) (all bool) {
	all = true
	for _, c := range s.meter.openCalls(whose) {
		s.saved.catchUp(c.speaker)
		if final, ok := s.saved.usage[c.ID]; ok || force {
			s.meter.finish(c, final)
		} else {
			all = false
		}
	}
	return all
}

// whileSuspended runs report with the program suspended. It is for the calls that the
// program follows with another at once, asking no hook: one that was cut off or
// ran out of output tokens.
func (s *session) whileSuspended(report func()) {
	if !s.running() || s.process == nil {
		report()
		return
	}
	if err := s.process.Signal(syscall.SIGSTOP); err != nil {
		report()
		return
	}
	s.suspended = true
	report()
	s.suspended = false
	_ = s.process.Signal(syscall.SIGCONT) // fails only if it is dead
}
