package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/execution"
)

func (a *app) reportCommand() *cobra.Command {
	var f format
	var file string
	cmd := a.verb("report EXEC", "Write one HTML page of an execution: timeline, spend, transcripts and changes", "hankloom report 1798 -o report.html",
		func(ctx context.Context, found execution.Found, _ []string) error {
			if file == "" || (file == "-" && f.json) {
				return errors.New("name the page's file with --output, such as -o report.html")
			} else if file == "-" {
				_, err := a.Report(ctx, found, os.Stdout)
				return err
			}
			page, err := a.ReportFile(ctx, found, file)
			return show(f, page, err, func(page control.Reported) { a.out.Printf("Wrote %s", page.Path) })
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
			} else if patch || point != "" {
				out, flush := a.rawOutput()
				defer flush()
				return a.ComparePatch(ctx, first, second, point, out)
			}
			comparison, err := a.Compare(ctx, first, second)
			return show(f, comparison, err, func(c control.Comparison) { a.out.Comparison(c, a.handleOf(first)+" "+a.handleOf(second)) })
		})
	cmd.Long = cmd.Short + ".\nThe codons from before a fork are shared, and count for neither.\n\n" + pointHelp
	cmd.Flags().BoolVar(&patch, "patch", false, "print the patch from the first workspace to the second")
	cmd.Flags().StringVar(&point, "at", "", "print the patch between the workspaces at this `POINT` of each")
	f.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("json", "patch")
	cmd.MarkFlagsMutuallyExclusive("json", "at")
	return cmd
}
