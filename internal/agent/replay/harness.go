package replay

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hankloom/hankloom/internal/agent"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/storage/objects"
)

// Harness plays the set, whose transcripts are in objects.
func (s *Set) Harness(objects objects.Store) agent.Harness {
	return harness{set: s, objects: objects}
}

type harness struct {
	set     *Set
	objects objects.Store
}

// Run implements agent.Harness.
func (h harness) Run(ctx context.Context, req agent.Request, obs agent.Observer) error {
	pace, err := newPace(req.Env.Host)
	if err != nil {
		return refusal("%v", err)
	}
	attempt, err := h.set.find(req.Step)
	if err != nil {
		return err
	}
	transcript, err := h.objects.Open(ctx, attempt.Transcript)
	if err != nil {
		return fmt.Errorf("open the transcript to replay: %w", err)
	}
	defer transcript.Close()
	if err := obs.Started(os.Getpid()); err != nil {
		return err
	}
	p := &player{
		obs: obs, step: req.Step, attempt: attempt, pace: pace,
		meter: meter{spec: req.Model, seen: map[string]bool{}}, tools: map[string]toolUse{},
	}
	return p.play(ctx, transcript)
}

func (s *Set) find(step agent.Step) (Attempt, error) {
	id, n := cmp.Or(step.RunTimeID, step.ID), max(step.Attempt, 1)
	attempts, ok := s.Codons[id]
	if !ok {
		attempts = s.Codons[step.ID]
	}
	switch {
	case len(attempts) == 0:
		return Attempt{}, refusal("the execution that is replayed has no transcript of %s; "+
			"replay it with the hank that it ran, or resume it first if it stopped before that codon", id)
	case n > len(attempts):
		return Attempt{}, refusal("the execution that is replayed has no transcript of attempt %d of %s, only of %d; "+
			"the last of those is how it ended", n, id, len(attempts))
	case attempts[n-1].Transcript == "":
		return Attempt{}, refusal("the transcript of %s is missing from .hankweave/runs of the execution that is replayed; "+
			"put it back", id)
	}
	a := attempts[n-1]
	if a.Failure != nil && !a.Failure.ResetAt.IsZero() {
		// There is no provider's limit to wait for. The codon goes on if it did then.
		a.Failure = new(*a.Failure)
		a.Failure.ResetAt = time.Time{}
		if n < len(attempts) {
			a.Failure.ResetAt = time.Now()
		}
	}
	return a, nil
}

// refusal is a failure that no retry can mend.
func refusal(format string, args ...any) *event.Failure {
	return &event.Failure{Type: event.UnknownFailure, Message: fmt.Sprintf(format, args...)}
}
