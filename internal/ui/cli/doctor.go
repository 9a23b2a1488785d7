package cli

import (
	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
)

func (a *app) doctorCommand() *cobra.Command {
	var f format
	var req control.Request
	cmd := &cobra.Command{
		Use: "doctor [hank]", Short: "Check keys, programs, models, Temporal and the store, and say how to fix them",
		Long: "Check keys, programs, models, Temporal and the store, and say how to fix them.\n" +
			"It takes a run's flags, calls no model, and exits with 1 only for what would stop that run.",
		Example: "  hankloom doctor\n  hankloom doctor hank.json --model haiku\n  hankloom doctor --address temporal:7233 --store s3://hanks/pool",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Hank = append(args, "")[0]
			diagnosis, err := a.Doctor(cmd.Context(), req)
			if err := show(f, diagnosis, err, a.out.Diagnosis); err != nil || diagnosis.Ready {
				return err
			}
			return failed
		},
	}
	cmd.Flags().BoolVar(&req.Options.Rehearse, "rehearse", false, "check for a rehearsal, which needs no key")
	a.addOptions(cmd.Flags(), &req)
	return f.addTo(cmd)
}
