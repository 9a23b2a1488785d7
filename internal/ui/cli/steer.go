package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.verb("pause EXEC", "Hold a running execution where it is, even mid-session", "hankloom pause 1798",
		func(ctx context.Context, e control.Execution, _ []string) error {
			if err := e.Pause(ctx); err != nil {
				return err
			}
			a.out.Printf("Pausing. To go on: hankloom resume %s", nameOf(e))
			return nil
		})
}

func (a *app) cancelCommand() *cobra.Command {
	return a.verb("cancel EXEC", "End a running execution", "hankloom cancel 1798",
		func(ctx context.Context, e control.Execution, _ []string) error {
			if err := e.Cancel(ctx); err != nil {
				return err
			}
			a.out.Printf("Cancelling. To go on from its last seal: hankloom resume %s", nameOf(e))
			return nil
		})
}

func (a *app) skipCommand() *cobra.Command {
	return a.verb("skip EXEC", "End the running codon as it is, and go on with the next", "hankloom skip 1798",
		func(ctx context.Context, e control.Execution, _ []string) error {
			codon, err := e.Skip(ctx)
			if err != nil {
				return err
			}
			a.out.Printf("Skipping %s.", codon)
			return nil
		})
}

func (a *app) cleanupCommand() *cobra.Command {
	var yes bool
	cmd := a.verb("cleanup EXEC", "Delete an execution, but not its data or its exported outputs", "hankloom cleanup 1798 -y",
		func(ctx context.Context, e control.Execution, _ []string) error { return a.cleanup(ctx, e, yes) })
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) cleanup(ctx context.Context, e control.Execution, yes bool) error {
	a.control.Confirm = a.ask // the answer may be piped in
	if err := e.Delete(ctx, yes); err != nil {
		return err
	}
	a.out.Printf("Deleted the execution %s", e.Info().Meta.ID)
	return nil
}
