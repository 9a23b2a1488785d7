package hank

import "cmp"

const (
	defaultTimeoutSeconds = 7200
	defaultMaxExtensions  = 100
	defaultMaxConcurrency = 4
	// foreverSeconds, some 30 years, replaces longer times, which would overflow a time.Duration.
	foreverSeconds = 1e9
)

func (l *loader) fillDefaults() {
	l.hank.Overrides.Budget.clamp()
	for s := range l.hank.all() {
		l.fillType(s)
		s.Budget.clamp()
		s.Name = cmp.Or(s.Name, s.ID)
		s.TimeoutSeconds = min(s.TimeoutSeconds, foreverSeconds)
		switch s.Type {
		case TypeCodon:
			l.fillWork(s)
			s.MaxExtensions = cmp.Or(s.MaxExtensions, defaultMaxExtensions)
			if s.Accept != nil && !l.main.Has(s.at+"/accept/retries") {
				s.Accept.Retries = 1
			}
		case TypeCommand:
			l.fillWork(s)
			s.TimeoutSeconds = cmp.Or(s.TimeoutSeconds, defaultTimeoutSeconds)
		case TypeLoop:
			if s.TerminateOn.Type == CommandSucceeds {
				s.TerminateOn.OnLimit = cmp.Or(s.TerminateOn.OnLimit, Fail)
			}
		case TypeParallel, TypeForEach:
			s.MaxConcurrency = cmp.Or(s.MaxConcurrency, defaultMaxConcurrency)
		}
	}
}

// fillType agrees with the schema on what a step with no type is. One that the
// schema could not place keeps its id alone, so that no check takes it up.
func (l *loader) fillType(s placed) {
	has := func(key string) bool { return l.main.Has(s.at + "/" + key) }
	switch {
	case s.Type != "":
	case !has("type") && has("codons") && has("terminateOn"):
		s.Type = TypeLoop
	case !l.main.Kept(s.at) || has("type") || !has("continuationMode") && (has("codons") || has("run") || has("message")):
		*s.Step = Step{ID: s.ID}
	default:
		s.Type = TypeCodon
	}
}

// fillWork fills the fields that codons and commands share.
func (l *loader) fillWork(s placed) {
	s.OnFailure = cmp.Or(s.OnFailure, Abort)
	if s.OnFailure == Block && !l.main.Has(s.at+"/repair/limit") {
		s.Repair.Limit = 1
	}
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
