package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
)

func (a *app) doctorCommand() *cobra.Command {
	var asJSON bool
	var req control.Request
	cmd := &cobra.Command{
		Use:   "doctor [hank]",
		Short: "Check keys, programs, models, Temporal and the store, and say how to fix them",
		Long: "Check keys, programs, models, Temporal and the store, and say how to fix them.\n" +
			"It takes a run's flags, calls no model, and exits with 1 only for what would stop that run.",
		Example: "  hankloom doctor\n  hankloom doctor hank.json --model haiku\n" +
			"  hankloom doctor --address temporal:7233 --store s3://hanks/pool",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Hank = argOr(args, "")
			return a.doctor(cmd.Context(), req, asJSON)
		},
	}
	cmd.Flags().BoolVar(&req.Options.Rehearse, "rehearse", false, "check for a rehearsal, which needs no key")
	a.addOptions(cmd.Flags(), &req)
	addJSON(cmd, &asJSON)
	return cmd
}

func (a *app) doctor(ctx context.Context, req control.Request, asJSON bool) error {
	diagnosis, err := a.control.Doctor(ctx, req)
	if err != nil {
		return err
	}
	if err := show(a, asJSON, diagnosis, a.out.Diagnosis); err != nil {
		return err
	}
	if !diagnosis.Ready {
		return failed
	}
	return nil
}
