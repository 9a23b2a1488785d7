package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/api"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/plan/event"
	"github.com/hankloom/hankloom/internal/ui/console"
)

func (a *app) answerCommands() []*cobra.Command {
	return []*cobra.Command{
		a.answerCommand(api.Approve, "ID", "Let an execution go on past an approval step", `sign-off --note "figures checked"`),
		a.answerCommand(api.Reject, "ID", "Fail an approval step", `sign-off --note "the totals are wrong"`),
		a.answerCommand(api.Release, "ID", "Have a blocked step judged again, after a repair", `reconcile --note "added rates.csv"`),
		a.answerCommand(api.Resolve, "ID completed|absent", "Say whether a \"once\" step had its effect", "publish completed"),
		a.stepCommand(),
	}
}

func (a *app) answerCommand(verb, operands, short, example string) *cobra.Command {
	answer := api.Answer{Verb: verb}
	cmd := a.verb(verb+" EXEC "+operands, short, fmt.Sprintf("hankloom %s 1798 %s", verb, example),
		func(ctx context.Context, found execution.Found, args []string) error {
			if answer.ID = args[0]; verb == api.Resolve {
				answer.Outcome = args[1]
				if err := event.CheckAnswer(answer, event.Uncertain); err != nil {
					return err
				}
			}
			goesOn, err := a.Answer(ctx, found, answer)
			if err != nil {
				return err
			} else if goesOn {
				a.out.Printf("The run has taken the answer. To watch: hankloom attach %s", a.handleOf(found))
			} else {
				a.out.Printf("The answer is recorded. To go on: hankloom resume %s", a.handleOf(found))
			}
			return nil
		})
	cmd.Flags().StringVar(&answer.Note, "note", "", "keep this `text` in the journal, with the answer")
	if verb == api.Release {
		cmd.Flags().BoolVarP(&answer.Force, "force", "f", false, "release a stop-only block, or a repair outside the step's scope")
	}
	return cmd
}

// stepReport is what step prints.
type stepReport struct {
	// Outcome is launch, blocked, uncertain, approval or done.
	Outcome   string           `json:"outcome"`
	Questions []event.Question `json:"waiting"`
}

func (a *app) stepCommand() *cobra.Command {
	var completed, failedJobs []string
	var note string
	var asJSON bool
	cmd := a.verb("step EXEC", "Advance an execution, and print the jobs of its external codons",
		"hankloom step ./exec\n  hankloom step ./exec --completed draft@5c1f09ab",
		func(ctx context.Context, found execution.Found, _ []string) error {
			var closings []api.Answer
			for _, id := range completed {
				closings = append(closings, api.Answer{ID: id, Verb: event.Close, Outcome: event.Completed, Note: note})
			}
			for _, id := range failedJobs {
				closings = append(closings, api.Answer{ID: id, Verb: event.Close, Outcome: event.Failed, Note: note})
			}
			outcome, err := a.Step(ctx, found, closings, &console.Progress{Console: a.errOut})
			if busy, ok := errors.AsType[*execution.BusyError](err); ok {
				return fmt.Errorf("the run is busy; do not retry, but tell its owner: %w", busy)
			} else if err != nil {
				return err
			}
			report := stepReport{console.StepOutcome(outcome.Status), append([]event.Question{}, outcome.Questions...)}
			if report.Outcome == "" {
				a.errOut.Ending(outcome.Status, a.handleOf(found))
				return exitStatus(ctx, outcome.Status)
			}
			return show(format{asJSON}, report, nil, func(r stepReport) { a.out.Step(r.Outcome, r.Questions, a.handleOf(found)) })
		})
	cmd.Flags().StringArrayVar(&completed, "completed", nil, "the job with this attempt `ID` is done, and is to be judged")
	cmd.Flags().StringArrayVar(&failedJobs, "failed", nil, "the job with this attempt `ID` could not be done")
	cmd.Flags().StringVar(&note, "note", "", "say why, in this `text`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
