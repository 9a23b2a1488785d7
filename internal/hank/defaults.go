package hank

import "cmp"

const (
	defaultTimeoutSeconds = 7200
	defaultMaxExtensions  = 100
	// foreverSeconds, some 30 years, replaces longer times, which would overflow a time.Duration.
	foreverSeconds = 1e9
)

func (l *loader) fillDefaults() {
	l.hank.Overrides.Budget.clamp()
	for s := range l.hank.all() {
		s.Budget.clamp()
		switch {
		case !l.main.Kept(s.at): // left without a type, so that no check takes it up
		case s.Type == TypeLoop || l.main.Has(s.at+"/codons") && l.main.Has(s.at+"/terminateOn"):
			s.Type = TypeLoop
		default:
			l.fillCodon(s)
		}
	}
}

func (l *loader) fillCodon(s placed) {
	s.Type = TypeCodon
	s.OnFailure = cmp.Or(s.OnFailure, Abort)
	s.MaxExtensions = cmp.Or(s.MaxExtensions, defaultMaxExtensions)
	if s.OnFailure == Retry {
		s.RetryConfig.MaxAttempts = cmp.Or(s.RetryConfig.MaxAttempts, 3)
		if !l.main.Has(s.at + "/retryConfig/delayMs") {
			s.RetryConfig.DelayMs = 1000
		}
		if !l.main.Has(s.at + "/retryConfig/maxDelayMs") {
			s.RetryConfig.MaxDelayMs = 60000
		}
	}
	for i := range s.RigSetup {
		if s.RigSetup[i].Type == RigCommand {
			s.RigSetup[i].Command.fill()
		}
	}
	for _, group := range s.OutputFiles {
		for i := range group.BeforeCopy {
			group.BeforeCopy[i].Command.fill()
		}
	}
}

func (c *Command) fill() {
	c.WorkingDirectory = cmp.Or(c.WorkingDirectory, InProject)
	c.TimeoutSeconds = min(cmp.Or(c.TimeoutSeconds, defaultTimeoutSeconds), foreverSeconds)
}

func (b *Budget) clamp() {
	if b != nil {
		b.MaxTimeSeconds = min(b.MaxTimeSeconds, foreverSeconds)
	}
}
