package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/storage/checkpoint"
)

func (a *app) checkpointsCommand() *cobra.Command {
	var asJSON bool
	cmd := a.verb("checkpoints EXEC", "List an execution's checkpoints", "hankloom checkpoints 1798",
		func(ctx context.Context, e control.Execution, _ []string) error {
			seals, err := e.Checkpoints(ctx)
			if err != nil {
				return err
			}
			return show(a, asJSON, seals, a.out.Checkpoints)
		})
	addJSON(cmd, &asJSON)
	return cmd
}

func (a *app) diffCommand() *cobra.Command {
	var asJSON bool
	cmd := a.verb("diff EXEC POINT [POINT]", "Show what a codon changed, or the changes between two checkpoints",
		"hankloom diff 1798 'implement#1'\n  hankloom diff 1798 research last",
		func(ctx context.Context, e control.Execution, points []string) error {
			return a.diff(ctx, e, points[0], argOr(points[1:], ""), asJSON)
		})
	cmd.Long = cmd.Short + ".\n\n" + pointHelp
	addJSON(cmd, &asJSON)
	return cmd
}

func (a *app) diff(ctx context.Context, e control.Execution, first, second string, asJSON bool) error {
	if !asJSON {
		patch, flush := a.rawOutput()
		defer flush()
		_, err := e.Diff(ctx, first, second, patch)
		return err
	}
	changes, err := e.Diff(ctx, first, second, nil)
	if err != nil {
		return err
	}
	return printJSON(a.stdout, append([]checkpoint.Change{}, changes...))
}

func (a *app) outputsCommand() *cobra.Command {
	var asJSON, overwrite bool
	var dir string
	cmd := a.verb("outputs EXEC", "Copy the outputs that have passed their gates to a folder", "hankloom outputs 1798 -o out",
		func(ctx context.Context, e control.Execution, _ []string) error {
			copied, err := e.CopyOutputs(ctx, a.abs(dir), overwrite)
			if err != nil {
				return err
			}
			return show(a, asJSON, copied, func(copied []string) {
				a.out.Printf("%s", cmp.Or(strings.Join(copied, "\n"), "There are no outputs yet."))
			})
		})
	cmd.Flags().StringVarP(&dir, "output", "o", "", "the `folder`")
	cmd.Flags().BoolVar(&overwrite, "overwrite-output", false, "replace files there instead of numbering the new ones")
	_ = cmd.MarkFlagRequired("output")
	addJSON(cmd, &asJSON)
	return cmd
}
