package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/ui/console"
)

const pointHelp = "A POINT is a codon's id (its completed seal), ID:start (where its agent started),\n" +
	"the start of a checkpoint's id, or \"last\" (the last completed codon)."

// verb is a command on one execution. Its arguments are read from use, where
// those in brackets are optional.
func (a *app) verb(use, short, example string, run func(ctx context.Context, found execution.Found, args []string) error) *cobra.Command {
	most := len(strings.Fields(use)) - 1
	return &cobra.Command{
		Use: use, Short: short, Example: "  " + example,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > most || len(args) < most-strings.Count(use, "[") {
				return fmt.Errorf("usage: hankloom %s, where EXEC is an execution's folder or id; \"hankloom list\" shows them", use)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			found, err := a.Find(cmd.Context(), args[0])
			if err != nil {
				return err
			} else if found.Meta.Pooled() && a.clients != (control.Clients{}) {
				return errClientsOnPool
			}
			return run(cmd.Context(), found, args[1:])
		},
	}
}

func (a *app) resumeCommand() *cobra.Command {
	var req control.Request
	var follow bool
	cmd := a.verb("resume EXEC", "Go on with an execution that was stopped, paused, crashed or failed",
		"hankloom resume 1798\n  hankloom resume ./exec --model opus --max-cost 20",
		func(ctx context.Context, found execution.Found, _ []string) error {
			return a.resume(ctx, found, req, follow)
		})
	addFollow(cmd, &follow)
	a.addOptions(cmd.Flags(), &req)
	addClientFlags(cmd.Flags(), &a.clients)
	cmd.Flags().StringVar(&req.Data, "data", "", "the data's `path`, if it has moved")
	cmd.Flags().StringVar(&req.Hank, "config", "", "the hank's `path`, if it has moved; on a pool, to use an edited one")
	return cmd
}

func addFollow(cmd *cobra.Command, follow *bool) {
	cmd.Flags().BoolVar(follow, "follow", false, "on a pool, watch the run and exit as \"hankloom run\" would")
}

func (a *app) resume(ctx context.Context, found execution.Found, req control.Request, follow bool) error {
	if found.Meta.Pooled() {
		return a.resumePooled(ctx, found, req, follow)
	}
	if unpaused, err := a.Unpause(ctx, found, req); err != nil {
		return err
	} else if unpaused {
		a.out.Printf("The process that holds it goes on.")
		return nil
	}
	req.Dir, req.Options.Rehearse = string(found.Dir), found.Meta.Options.Rehearse
	return a.run(ctx, req)
}

// order is a verb that tells a running execution something, and says so.
func (a *app) order(name, short, said string, tell func(context.Context, execution.Found) error) *cobra.Command {
	return a.verb(name+" EXEC", short, "hankloom "+name+" 1798", func(ctx context.Context, found execution.Found, _ []string) error {
		if err := tell(ctx, found); err != nil {
			return err
		}
		a.out.Printf(said, a.handleOf(found))
		return nil
	})
}

func (a *app) pauseCommand() *cobra.Command {
	return a.order("pause", "Hold a running execution where it is, even mid-session", "Pausing. To go on: hankloom resume %s", a.Pause)
}

func (a *app) cancelCommand() *cobra.Command {
	return a.order("cancel", "End a running execution", "Cancelling. To go on from its last seal: hankloom resume %s", a.Cancel)
}

func (a *app) skipCommand() *cobra.Command {
	return a.verb("skip EXEC", "End the running codon as it is, and go on with the next", "hankloom skip 1798",
		func(ctx context.Context, found execution.Found, _ []string) error {
			codon, err := a.Skip(ctx, found)
			if err == nil {
				a.out.Printf("Skipping %s.", codon)
			}
			return err
		})
}

func (a *app) handleOf(found execution.Found) string {
	if found.Meta.Pooled() {
		return console.Quote(found.Meta.ID)
	}
	return a.handle(control.Summary{ID: found.Meta.ID, Dir: string(found.Dir)})
}

// branchFlags are those of the verbs that go on from a checkpoint.
type branchFlags struct {
	control.Request
	point              string
	noContinue, follow bool
}

func (a *app) addBranchFlags(cmd *cobra.Command, pointFlag string, b *branchFlags) {
	cmd.Long = cmd.Short + ".\n\n" + pointHelp
	cmd.Flags().StringVar(&b.point, pointFlag, "", "the `POINT` to go on from")
	cmd.Flags().BoolVar(&b.noContinue, "no-continue", false, "only put the workspace in place")
	addFollow(cmd, &b.follow)
	_ = cmd.MarkFlagRequired(pointFlag)
	a.addOptions(cmd.Flags(), &b.Request)
	addClientFlags(cmd.Flags(), &a.clients)
}

func (a *app) goOn(ctx context.Context, found execution.Found, b branchFlags) error {
	if b.noContinue {
		a.out.Printf("To go on: hankloom resume %s", a.handleOf(found))
		return nil
	}
	if found.Meta.Pooled() {
		// Its options are not the ones that it was found with.
		var err error
		if found, err = a.FindPooled(ctx, found.Meta.Key); err != nil {
			return err
		}
	}
	return a.resume(ctx, found, b.Request, b.follow)
}

func (a *app) rollbackCommand() *cobra.Command {
	var b branchFlags
	cmd := a.verb("rollback EXEC", "Put an execution back at a checkpoint, and go on from there",
		"hankloom rollback ./exec --to research\n  hankloom rollback ./exec --to 'implement#1:start' --no-continue",
		func(ctx context.Context, found execution.Found, _ []string) error {
			to, err := a.Rollback(ctx, found, b.point, b.Options)
			if err != nil {
				return err
			}
			a.out.Printf("Rolled back to the %s seal of %s (%.10s).", to.Type, to.Codon, to.ID)
			return a.goOn(ctx, found, b)
		})
	a.addBranchFlags(cmd, "to", &b)
	return cmd
}

func (a *app) forkCommand() *cobra.Command {
	var b branchFlags
	cmd := a.verb("fork EXEC", "Start a new execution from one of another's checkpoints",
		"hankloom fork ./exec --from research --model haiku -o out-haiku",
		func(ctx context.Context, found execution.Found, _ []string) error {
			fork, err := a.Fork(ctx, found, b.point, b.Request)
			if err != nil {
				return err
			}
			a.out.Printf("Forked %s as %s.", found.Meta.ID, fork.Meta.ID)
			return a.goOn(ctx, fork, b)
		})
	a.addBranchFlags(cmd, "from", &b)
	cmd.Flags().StringVarP(&b.Dir, "execution", "e", "", "keep the fork in this `folder`")
	return cmd
}

func (a *app) cleanupCommand() *cobra.Command {
	var yes bool
	cmd := a.verb("cleanup EXEC", "Delete an execution, but not its data or its exported outputs", "hankloom cleanup 1798 -y",
		func(ctx context.Context, found execution.Found, _ []string) error { return a.cleanup(ctx, found, yes) })
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) cleanup(ctx context.Context, found execution.Found, yes bool) error {
	a.Confirm = ask // the answer may be piped in
	if err := a.Cleanup(ctx, found, yes); err != nil {
		return err
	}
	a.out.Printf("Deleted the execution %s", found.Meta.ID)
	return nil
}
