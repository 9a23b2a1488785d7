package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control/inspect"
	"github.com/hankloom/hankloom/internal/execution"
	"github.com/hankloom/hankloom/internal/sys/paths"
	"github.com/hankloom/hankloom/internal/ui/report"
)

func (a *app) reportCommand() *cobra.Command {
	var f format
	var file string
	cmd := a.verb("report EXEC", "Write one HTML page of an execution: timeline, spend, transcripts and changes", "hankloom report 1798 -o report.html",
		func(ctx context.Context, found execution.Found, _ []string) error {
			if file == "" || (file == "-" && f.json) {
				return errors.New("name the page's file with --output, such as -o report.html")
			}
			source, err := a.OpenReport(ctx, found)
			if err != nil {
				return err
			}
			defer source.Close()
			if file == "-" {
				_, err := report.Write(ctx, os.Stdout, source)
				return err
			}
			page, err := report.WriteFile(ctx, paths.From(a.Cwd, file), source)
			return show(f, page, err, func(page report.File) { a.out.Printf("Wrote %s", page.Path) })
		})
	cmd.Flags().StringVarP(&file, "output", "o", "", "the page's `file`, or - for standard output")
	return f.addTo(cmd)
}

func (a *app) compareCommand() *cobra.Command {
	var f format
	var patch bool
	var point string
	cmd := a.verb("compare EXEC EXEC", "Compare two executions' cost, time, files and outputs, codon by codon",
		"hankloom compare ./exec ./fork\n  hankloom compare ./exec ./fork --patch\n  hankloom compare ./exec ./fork --at 'implement#0'",
		func(ctx context.Context, first execution.Found, args []string) error {
			second, err := a.Find(ctx, args[0])
			if err != nil {
				return err
			}
			sideA, err := a.Comparable(ctx, first)
			if err != nil {
				return err
			}
			sideB, err := a.Comparable(ctx, second)
			if err != nil {
				return err
			}
			if patch || point != "" {
				out, flush := a.rawOutput()
				defer flush()
				return inspect.ComparePatch(ctx, sideA, sideB, point, out)
			}
			comparison, err := inspect.Compare(ctx, sideA, sideB)
			return show(f, comparison, err, func(c inspect.Comparison) { a.out.Comparison(c, a.handleOf(first)+" "+a.handleOf(second)) })
		})
	cmd.Long = cmd.Short + ".\nThe codons from before a fork are shared, and count for neither.\n\n" + pointHelp
	cmd.Flags().BoolVar(&patch, "patch", false, "print the patch from the first workspace to the second")
	cmd.Flags().StringVar(&point, "at", "", "print the patch between the workspaces at this `POINT` of each")
	f.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("json", "patch")
	cmd.MarkFlagsMutuallyExclusive("json", "at")
	return cmd
}
