package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/control/inspect"
)

type compareFlags struct {
	json, patch bool
	point       string
}

func (a *app) compareCommand() *cobra.Command {
	var f compareFlags
	cmd := a.verb("compare EXEC EXEC", "Compare two executions' cost, time, files and outputs, codon by codon",
		"hankloom compare ./exec ./fork\n  hankloom compare ./exec ./fork --patch\n  hankloom compare ./exec ./fork --at 'implement#0'",
		func(ctx context.Context, first control.Execution, args []string) error {
			second, err := a.control.Find(ctx, args[0])
			if err != nil {
				return err
			}
			return a.compare(ctx, first, second, f)
		})
	cmd.Long = cmd.Short + ".\nThe codons from before a fork are shared, and count for neither.\n\n" + pointHelp
	cmd.Flags().BoolVar(&f.patch, "patch", false, "print the patch from the first workspace to the second")
	cmd.Flags().StringVar(&f.point, "at", "", "print the patch between the workspaces at this `POINT` of each")
	addJSON(cmd, &f.json)
	cmd.MarkFlagsMutuallyExclusive("json", "patch")
	cmd.MarkFlagsMutuallyExclusive("json", "at")
	return cmd
}

func (a *app) compare(ctx context.Context, first, second control.Execution, f compareFlags) error {
	sideA, err := control.Comparable(ctx, first)
	if err != nil {
		return err
	}
	sideB, err := control.Comparable(ctx, second)
	if err != nil {
		return err
	}
	if f.patch || f.point != "" {
		out, flush := a.rawOutput()
		defer flush()
		return inspect.ComparePatch(ctx, sideA, sideB, f.point, out)
	}
	comparison, err := inspect.Compare(ctx, sideA, sideB)
	if err != nil {
		return err
	}
	return show(a, f.json, comparison, func(c inspect.Comparison) { a.out.Comparison(c, nameOf(first)+" "+nameOf(second)) })
}
