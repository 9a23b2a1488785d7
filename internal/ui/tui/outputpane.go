package tui

import "time"

// noticeableQuiet is how long a live run says nothing before the screen remarks on it.
const noticeableQuiet = 10 * time.Second

func (s *screen) outputPane(width, height int) []string {
	shown, below := s.feed.view(width-2, height-1)
	if len(shown) == 0 {
		shown = []string{faint.Render(s.whyNoOutput())}
	}
	title := heading("Output", !s.onPlan)
	if s.feed.filter != "" {
		title += heading(" of ", !s.onPlan) + cyan.Render(oneLine(s.feed.subject))
	}
	lines := make([]string, height)
	lines[0] = rule(title, s.outputRemark(below), faint, width)
	for i, line := range shown {
		lines[i+1] = " " + line
	}
	return lines
}

func (s *screen) whyNoOutput() string {
	if s.feed.total > len(s.feed.entries) {
		return "Nothing recent. For all of it: hankloom logs " + oneLine(s.Handle)
	}
	return "Nothing yet."
}

// outputRemark says whether the pane follows the output. Below counts the lines under the view.
func (s *screen) outputRemark(below int) string {
	if below > 0 {
		return yellow.Render("↓ " + plural(below, "line", "lines") + " · End follows")
	}
	if !s.live() {
		return ""
	}
	last := s.progress.LastEvent()
	if quiet := s.now().Sub(last); quiet >= noticeableQuiet && !last.IsZero() {
		return faint.Render("quiet for " + span(quiet))
	}
	return faint.Render("following")
}
