package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/inspect"
)

func (a *app) listCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List executions, newest first",
		Example: "  hankloom list",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := a.control.List(cmd.Context())
			if err != nil {
				return err
			}
			return show(a, asJSON, all, a.out.List)
		},
	}
	addJSON(cmd, &asJSON)
	return cmd
}

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := a.verb("status EXEC", "Show where an execution stands, and why", "hankloom status 1798",
		func(ctx context.Context, e control.Execution, _ []string) error {
			status, err := e.Status(ctx)
			if err != nil {
				return err
			}
			return show(a, asJSON, status, func(s control.Status) { a.out.Status(s, nameOf(e)) })
		})
	addJSON(cmd, &asJSON)
	return cmd
}

func (a *app) costCommand() *cobra.Command {
	var asJSON bool
	cmd := a.verb("cost EXEC", "Show what an execution has spent, on every timeline", "hankloom cost 1798 --json",
		func(_ context.Context, e control.Execution, _ []string) error {
			cost, err := inspect.ReadCost(e.Info().Found)
			if err != nil {
				return err
			}
			return show(a, asJSON, cost, a.out.Cost)
		})
	addJSON(cmd, &asJSON)
	return cmd
}
