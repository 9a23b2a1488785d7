package tui

import (
	"cmp"
	"fmt"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/plan/event"
)

// banner is what the run needs of its owner, or has to tell them.
func (s *screen) banner() panel {
	if q, ok := s.question(); ok {
		p := panel{title: "Needs you", style: yellow, lines: questionLines(q, s.Handle)}
		if n := len(s.status.Questions); n > 1 {
			p.remark = fmt.Sprintf("%d of %d · w for the next", s.asked%n+1, n)
		}
		return p
	}
	status := s.status
	switch {
	case s.trouble != "":
		return panel{title: "Out of touch; trying again", style: yellow, lines: []string{s.trouble}}
	case status.State == event.Failed:
		return panel{title: "Failed", style: red, lines: []string{cmp.Or(status.Failure, "The run has failed.")}}
	case status.Failure != "" && !s.going():
		return panel{title: "Stopped", style: red, lines: []string{status.Failure}}
	case status.State == control.Queued:
		return panel{title: "Queued", style: yellow, lines: []string{status.QueuedBecause}}
	case status.State == event.Completed && len(status.Outputs)+len(status.Warnings)+len(undone(status)) > 0:
		return finishedBanner(status)
	case len(status.Warnings) > 0: // the last says why a run is stuck, if it is
		return panel{title: "Warning", style: yellow, lines: status.Warnings[len(status.Warnings)-1:], most: 2}
	}
	return panel{}
}

func finishedBanner(status control.Status) panel {
	p := panel{title: "Finished", style: green, remark: plural(len(status.Outputs), "output", "outputs"), most: 3}
	if lines := undone(status); len(lines) > 0 {
		p.style = yellow
		p.lines = lines
		p.most += len(lines)
	}
	for _, warning := range status.Warnings[:min(len(status.Warnings), 2)] {
		p.lines = append(p.lines, "Warning: "+warning)
	}
	p.lines = append(p.lines, status.Outputs[:min(len(status.Outputs), 4)]...)
	return p
}

// undone is the start of a verdict that names anything. The lines that follow the screen have all of it.
func undone(status control.Status) []string {
	if status.Verdict == nil || len(status.Verdict.Undone) == 0 {
		return nil
	}
	lines := []string{status.Verdict.Summary}
	for _, each := range status.Verdict.Shortened(3).Undone {
		lines = append(lines, each.Message+".")
	}
	return lines
}
