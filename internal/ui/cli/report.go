package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/hankloom/hankloom/internal/control"
	"github.com/hankloom/hankloom/internal/ui/report"
)

func (a *app) reportCommand() *cobra.Command {
	var asJSON bool
	var file string
	cmd := a.verb("report EXEC", "Write one HTML page of an execution: timeline, spend, transcripts and changes",
		"hankloom report 1798 -o report.html",
		func(ctx context.Context, e control.Execution, _ []string) error {
			return a.report(ctx, e, file, asJSON)
		})
	cmd.Flags().StringVarP(&file, "output", "o", "", "the page's `file`, or - for standard output")
	addJSON(cmd, &asJSON)
	return cmd
}

func (a *app) report(ctx context.Context, e control.Execution, file string, asJSON bool) error {
	if file == "" || (file == "-" && asJSON) {
		return errors.New("name the page's file with --output, such as -o report.html")
	}
	source, err := control.OpenReport(ctx, e, a.control.Environ)
	if err != nil {
		return err
	}
	defer source.Close()
	if file == "-" {
		_, err := report.Write(ctx, a.stdout, source)
		return err
	}
	page, err := report.WriteFile(ctx, a.abs(file), source)
	if err != nil {
		return err
	}
	return show(a, asJSON, page, func(page report.File) { a.out.Printf("Wrote %s", page.Path) })
}
