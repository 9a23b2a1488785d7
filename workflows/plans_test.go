package workflows_test

import (
	"fmt"

	"github.com/hankloom/hankloom/internal/hank/policy"
	"github.com/hankloom/hankloom/internal/hank/steptype"
	"github.com/hankloom/hankloom/internal/plan"
)

// An option changes a step of a test's plan.
type option func(*plan.Step)

func step(stepType, id string, options ...option) plan.Step {
	return with(plan.Step{Type: stepType, ID: id}, options...)
}

func with(step plan.Step, options ...option) plan.Step {
	for _, change := range options {
		change(&step)
	}
	return step
}

func codon(id string, options ...option) plan.Step   { return step(steptype.Codon, id, options...) }
func command(id string, options ...option) plan.Step { return step(steptype.Command, id, options...) }
func approval(id string) plan.Step                   { return step(steptype.Approval, id) }

func loop(id, until string, limit int, steps ...plan.Step) plan.Step {
	return plan.Step{Type: steptype.Loop, ID: id, Until: until, Iterations: limit, Steps: steps}
}

func parallel(id string, steps ...plan.Step) plan.Step {
	return plan.Step{Type: steptype.Parallel, ID: id, Concurrency: len(steps), Steps: steps}
}

// forEach has the id "each".
func forEach(concurrency int, steps ...plan.Step) plan.Step {
	return plan.Step{Type: steptype.ForEach, ID: "each", Concurrency: concurrency, Steps: steps}
}

func when(s *plan.Step)        { s.When = true }
func rigged(s *plan.Step)      { s.Rig = "rig" }
func sentinels(s *plan.Step)   { s.Sentinels = true }
func archives(s *plan.Step)    { s.Archives = true }
func external(s *plan.Step)    { s.External = true }
func failAtLimit(s *plan.Step) { s.FailAtLimit = true }
func ignored(s *plan.Step)     { s.OnFailure = policy.Ignore }

// outputs gives a step groups of outputs, each with a gate or without.
func outputs(gated ...bool) option {
	return func(s *plan.Step) {
		s.Gated = gated
		s.Outputs = fmt.Sprint(gated)
	}
}

// retries start with a wait of 100 seconds.
func retries(n int) option {
	return func(s *plan.Step) {
		s.OnFailure = policy.Retry
		s.Retry = policy.RetryConfig{MaxAttempts: n, DelayMs: 100_000, MaxDelayMs: 1_000_000}
	}
}

// blocks allows one repair.
func blocks(s *plan.Step) {
	s.OnFailure = policy.Block
	s.Repairs = 1
}

func accept(redos int) option { return func(s *plan.Step) { s.Accept = &redos } }

func capped(dollars float64) option { return func(s *plan.Step) { s.Budget.MaxDollars = dollars } }

// cursor addresses a step, in the first round of each container around it.
func cursor(ids ...string) plan.Cursor {
	return each(ids, func(id string) plan.Frame { return plan.Frame{ID: id} })
}
