package workflows

import (
	"errors"

	"go.temporal.io/sdk/temporal"

	"github.com/hankloom/hankloom/internal/plan/protocol"
)

var (
	// errSteered ends a wait or an activity early, so that the main loop can heed a person's wish.
	errSteered = errors.New("steered")
	// errNoMoreSteps ends the main loop of a hank, or a branch, that is done.
	errNoMoreSteps = errors.New("no more steps")
)

// applicationError finds the error that an activity or a branch returned. It is
// nil for Temporal's own errors, such as a timeout.
func applicationError(err error) *temporal.ApplicationError {
	known, _ := errors.AsType[*temporal.ApplicationError](err)
	return known
}

// errorType is the type of an application error, such as protocol.Stale, or empty.
func errorType(err error) string {
	known := applicationError(err)
	if known == nil {
		return ""
	}
	return known.Type()
}

// outcomeOf turns a failed attempt, which comes as an error so that the Temporal
// UI shows it as one, back into an Outcome with a Failure.
func outcomeOf(outcome protocol.Outcome, err error) (protocol.Outcome, error) {
	if errorType(err) != protocol.AttemptFailed {
		return outcome, err
	}
	err = applicationError(err).Details(&outcome)
	return outcome, err
}
